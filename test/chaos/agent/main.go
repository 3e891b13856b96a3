// Command agent is `nodemark run` with a wall clock that can be made to jump.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/nodemark/nodemark/agent"
	"github.com/nodemark/nodemark/detect"
	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/nvml"
)

const probeCommand = "nvml-probe"

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "fatal error:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) == 3 && os.Args[1] == probeCommand {
		return nvml.RunChild(os.Args[2])
	}
	cfg, _, err := config.Load(os.Environ(), detect.Clouds())
	if err != nil {
		return err
	}
	client, err := kube.Connect(kube.Target{
		Kubeconfig: cfg.Kubeconfig, Namespace: string(cfg.PodNamespace), QPS: float32(cfg.KubeAPIQPS), Burst: int(cfg.KubeAPIBurst),
	})
	if err != nil {
		return err
	}
	clock := newJumpyClock(os.Getenv("CHAOS_CLOCK"))
	registry := prometheus.NewRegistry()
	liveHeap := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)})
	registry.MustRegister(collectors.NewGoCollector(liveHeap), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return agent.Run(context.Background(), agent.Options{
		Config: cfg,
		Client: client,
		Detect: detect.Options{
			HostRoot:     cfg.HostRoot,
			Interval:     time.Duration(cfg.DetectInterval),
			Cloud:        string(cfg.Cloud),
			MetadataURL:  string(cfg.MetadataURL),
			CloudNotices: cfg.CloudNotices,
			NVMLTimeout:  time.Duration(cfg.NVMLTimeout),
			ProbeCommand: []string{os.Args[0], probeCommand},
			Clock:        clock,
		},
		Log:      slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Clock:    clock,
		Registry: registry,
	})
}
