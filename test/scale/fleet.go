package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/agent"
	"github.com/nodemark/nodemark/detect"
	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/test/internal/cluster"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// fleet is a cluster of its own, with an agent in this process for each Node.
type fleet struct {
	options
	cluster *cluster.Cluster
	nodes   []rig.Node
	meter   *meter
	relay   *relay
	token   string
	agents  sync.WaitGroup
}

// results is what was measured of one fleet.
type results struct {
	size int
	// nodeBytes is the size of a labelled Node, in protobuf.
	nodeBytes int
	// phases are those outside a rollout.
	phases  []traffic
	restart *restart
	rollout *rollout
}

func measureFleet(ctx context.Context, o options, size int) (r results, err error) {
	progress("%d nodes: registering", size)
	r.size = size
	f := &fleet{options: o}
	if f.cluster, err = cluster.Start(ctx); err != nil {
		return r, err
	}
	defer f.cluster.Stop()
	f.relay = &relay{address: "127.0.0.1:0", server: strings.TrimPrefix(f.cluster.Config.Host, "https://")}
	if err := f.relay.open(ctx); err != nil {
		return r, err
	}
	defer f.relay.shut()
	ctx, stop := context.WithCancelCause(ctx)
	defer f.agents.Wait()
	defer stop(nil)

	if err := f.prepare(ctx, size); err != nil {
		return r, err
	}
	err = f.coldStart(ctx, stop, &r)
	if err == nil && o.wants(partIdle) {
		err = f.leaveIdle(ctx, &r)
	}
	if err == nil && o.wants(partRestart) {
		err = f.restartServer(ctx, &r)
	}
	if err == nil && o.wants(partRollout) {
		r.rollout, err = f.rollOut(ctx)
	}
	return r, err
}

// path names a file in the cluster's folder, which goes with the cluster.
func (f *fleet) path(name string) string {
	return filepath.Join(filepath.Dir(f.cluster.Kubeconfig), name)
}

func (f *fleet) prepare(ctx context.Context, size int) (err error) {
	if f.meter, err = newMeter(); err != nil {
		return err
	}
	if f.token, err = newAccount(ctx, f.cluster.Client); err != nil {
		return err
	}
	if _, err := rig.NewMachine(f.path("host"), fakehost.PlainServer()); err != nil {
		return err
	}
	if err := os.WriteFile(f.path("host/rules.yaml"), poolRules(f.slots), 0o600); err != nil {
		return err
	}
	f.nodes = make([]rig.Node, size)
	return forEach(ctx, size, 0, func(i int) error {
		node := fleetNode(i)
		f.nodes[i] = rig.Node{Client: f.cluster.Client, Name: node.Name}
		return f.nodes[i].Register(ctx, node)
	})
}

// atPace calls do for each Node, at the pace of the options.
func (f *fleet) atPace(ctx context.Context, do func(rig.Node) error) error {
	return forEach(ctx, len(f.nodes), time.Second/time.Duration(f.pace), func(i int) error { return do(f.nodes[i]) })
}

// startAgent does what `nodemark run` does. The agent runs until ctx ends.
func (f *fleet) startAgent(ctx context.Context, node string, failed func(error)) error {
	kubeconfig := f.path(node + ".kubeconfig")
	if err := f.writeKubeconfig(kubeconfig, node); err != nil {
		return fmt.Errorf("write the kubeconfig of %s: %w", node, err)
	}
	cfg, _, err := config.Load([]string{
		"NODE_NAME=" + node,
		"NODEMARK_CLOUD=off",
		"NODEMARK_HTTP_ADDR=off",
		"NODEMARK_HOST_ROOT=" + f.path("host"),
		"NODEMARK_RULES_FILE=" + f.path("host/rules.yaml"),
		fmt.Sprint("NODEMARK_MAINTENANCE_MAX_NODES=", f.slots),
	}, detect.Clouds())
	if err != nil {
		return err
	}
	client, err := kube.Connect(kube.Target{Kubeconfig: kubeconfig, QPS: float32(cfg.KubeAPIQPS), Burst: int(cfg.KubeAPIBurst), UserAgent: "nodemark/scale"})
	if err != nil {
		return err
	}
	f.agents.Go(func() {
		err := agent.Run(klog.NewContext(ctx, klog.Logger{}), agent.Options{
			Config:   cfg,
			Client:   client,
			Detect:   detect.Options{HostRoot: cfg.HostRoot, Cloud: string(cfg.Cloud)},
			Log:      slog.New(slog.DiscardHandler),
			Clock:    clock.RealClock{},
			Registry: prometheus.NewRegistry(),
		})
		if err != nil {
			failed(fmt.Errorf("run the agent of %s: %w", node, err))
		}
	})
	return nil
}
