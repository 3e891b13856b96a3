package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/nodemark/nodemark/test/internal/cluster"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// lab is what the benchmarks share.
type lab struct {
	cluster *cluster.Cluster
	dir     string
	// nodemark and probe are the image's programs. single is both in one, as make build gives it.
	nodemark, probe, single, baseline string
	results                           []result

	serial int
	undo   []func()
}

func openLab(ctx context.Context, bin string) (*lab, error) {
	c, err := cluster.Start(ctx)
	if err != nil {
		return nil, err
	}
	return &lab{
		cluster:  c,
		dir:      filepath.Dir(c.Kubeconfig), // the cluster removes it
		nodemark: filepath.Join(bin, "image/nodemark"),
		probe:    filepath.Join(bin, "image/nodemark-nvml-probe"),
		single:   filepath.Join(bin, "nodemark"),
		baseline: filepath.Join(bin, "baseline"),
	}, nil
}

func (l *lab) report(r result) { l.results = append(l.results, r) }

// clear ends what a benchmark has started.
func (l *lab) clear() {
	for _, undo := range slices.Backward(l.undo) {
		undo()
	}
	l.undo = nil
}

// subject is a new Node with a watch on it.
type subject struct {
	rig.Node
	watch watch.Interface
	agent *rig.Agent
}

func (l *lab) newSubject(ctx context.Context) (s *subject, err error) {
	l.serial++
	s = &subject{Node: rig.Node{Client: l.cluster.Client, Name: fmt.Sprint("node-", l.serial)}}
	if err := s.Register(ctx, corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{rig.StartupTaint()}}}); err != nil {
		return nil, err
	}
	s.watch, err = s.Client.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + s.Name, ResourceVersion: "0"})
	if err == nil {
		l.undo = append(l.undo, s.watch.Stop)
	}
	return s, err
}

// environment has the variables that the chart gives Go's runtime.
func environment(kubeconfig, node string, settings []string) []string {
	return append(rig.Environment(kubeconfig, node, settings...), "GOMAXPROCS=1", "GOGC=50")
}

// start runs binary for the subject's Node, straight against the API server unless settings say otherwise.
func (l *lab) start(s *subject, binary string, settings ...string) (err error) {
	environ := environment(l.cluster.Kubeconfig, s.Name, settings)
	if binary == l.baseline { // which runs with Go's defaults
		environ = rig.Environment(l.cluster.Kubeconfig, s.Name, settings...)
	}
	if s.agent, err = rig.StartAgent(binary, environ); err == nil {
		l.undo = append(l.undo, s.agent.Kill)
	}
	return err
}

// running returns a subject that binary has labelled.
func (l *lab) running(ctx context.Context, binary string, settings ...string) (*subject, error) {
	s, err := l.newSubject(ctx)
	if err != nil {
		return nil, err
	}
	_, err = s.time(ctx, func() error { return l.start(s, binary, settings...) }, labelled)
	return s, err
}

func (l *lab) newTap() (*rig.Tap, error) {
	l.serial++
	tap, err := rig.NewTap(l.cluster.Config, filepath.Join(l.dir, fmt.Sprint("tap-", l.serial)))
	if err == nil {
		l.undo = append(l.undo, tap.Close)
	}
	return tap, err
}

func labelled(node *corev1.Node) error {
	if node.Labels["nodemark.io/cpu.count"] == "" {
		return errors.New("not labelled")
	}
	return nil
}

// time returns how long it takes from the start of act until the watch delivers a Node that passes check.
func (s *subject) time(ctx context.Context, act func() error, check func(*corev1.Node) error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	began := time.Now()
	if err := act(); err != nil {
		return 0, err
	}
	for {
		select {
		case <-ctx.Done():
			return 0, fmt.Errorf("watch Node %s: %w", s.Name, ctx.Err())
		case event := <-s.watch.ResultChan():
			node, ok := event.Object.(*corev1.Node)
			if !ok {
				return 0, fmt.Errorf("watch Node %s: it ended with %v", s.Name, event.Object)
			}
			if check(node) == nil {
				return time.Since(began), nil
			}
		}
	}
}
