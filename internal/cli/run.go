package cli

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/agent"
	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/setting"
)

func runCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "run", Short: "Run the agent for the Node named by $NODE_NAME", Args: cobra.NoArgs}
	cluster := addClusterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, log, err := p.serviceSettings(func(cfg config.Config) error {
			if cfg.NodeName == "" {
				return errors.New("NODE_NAME is required: set it to the name of this machine's Node (in a pod, from spec.nodeName)")
			}
			return nil
		})
		if err != nil {
			return err
		}
		log = log.With("node", string(cfg.NodeName))
		klog.SetSlogLogger(log) // client-go's own messages
		client, err := cluster.connect(p, cfg)
		if err != nil {
			return badSettings(err)
		}
		var mirror *kube.Client
		if cfg.MirrorKubeconfig != "" {
			if mirror, err = kube.Connect(p.target(cfg, cfg.MirrorKubeconfig)); err != nil {
				return badSettings(fmt.Errorf("%s leads to %q: %w", cfg.Naming.Of(setting.MirrorKubeconfig), cfg.MirrorKubeconfig, err))
			}
		}

		log.Info("started", "version", p.version(), "dryRun", cfg.DryRun)
		err = agent.Run(cmd.Context(), agent.Options{
			Config:   cfg,
			Client:   client,
			Mirror:   mirror,
			Detect:   detectOptions(cfg),
			Log:      log,
			Clock:    clock.RealClock{},
			Registry: processRegistry(p.version()),
		})
		if err == nil {
			log.Info("stopped")
		}
		return err
	}
	return cmd
}

// processRegistry returns a registry with the metrics of the process itself.
func processRegistry(version string) *prometheus.Registry {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "nodemark_build_info", Help: "Always 1. The label is the agent's version.", ConstLabels: prometheus.Labels{"version": version},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(build, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}
