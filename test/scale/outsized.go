package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/test/internal/cluster"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// shape is how much a node has of everything.
type shape struct{ labels, devices, pods int }

// shapes are a usual node, and that node with much more of one thing.
// A two-socket server has about 150 PCI functions, and a kubelet allows 110 pods.
func shapes() []shape {
	return []shape{{30, 150, 0}, {3000, 150, 0}, {30, 1500, 0}, {30, 150, 110}, {30, 150, 1100}}
}

// cost is what it takes the real binary to start on a node and then drain it.
type cost struct {
	shape
	start, drain, cpu time.Duration
	// peak is the most memory that was resident, and private what no file backed at the end.
	peak, private uint64
}

func measureShapes(ctx context.Context, binary string, shapes []shape) (costs []cost, err error) {
	c, err := cluster.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Stop()
	if _, err := newAccount(ctx, c.Client); err != nil { // the pods need one
		return nil, err
	}
	for i, s := range shapes {
		progress("one node with %v", s)
		measured, err := s.measure(ctx, rig.Node{Client: c.Client, Name: fmt.Sprint("node-", i)}, c.Kubeconfig, binary)
		if err != nil {
			return costs, fmt.Errorf("a node with %v: %w", s, err)
		}
		costs = append(costs, measured)
	}
	return costs, nil
}

func (s shape) String() string {
	return fmt.Sprintf("%d labels, %d PCI devices and %d pods", s.labels, s.devices, s.pods)
}

func (s shape) measure(ctx context.Context, node rig.Node, kubeconfig, binary string) (cost, error) {
	c := cost{shape: s}
	machine, err := s.build(ctx, node, filepath.Join(filepath.Dir(kubeconfig), node.Name))
	if err != nil {
		return c, err
	}
	settings := append(machine.Settings(), "NODEMARK_MAINTENANCE_ACTION=drain", "NODEMARK_MAINTENANCE_SETTLE=0s")
	began := time.Now()
	agent, err := rig.StartAgent(binary, rig.Environment(kubeconfig, node.Name, settings...))
	if err != nil {
		return c, err
	}
	defer agent.Kill()
	if _, err := node.Await(ctx, started); err != nil {
		return c, err
	}
	c.start, began = time.Since(began), time.Now()
	if _, err := node.Annotate(ctx, requestKey, "true"); err != nil {
		return c, err
	}
	if _, err := node.Await(ctx, rig.HasLabel(stateKey, "drained")); err != nil {
		return c, err
	}
	c.drain = time.Since(began)
	if err := c.readUsage(agent.PID()); err != nil {
		return c, err
	}
	left, err := node.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err == nil && len(left.Items) > 0 {
		err = fmt.Errorf("it is drained, yet %d pods are left", len(left.Items))
	}
	return c, err
}

// build registers the Node and its pods, and writes its host under root.
func (s shape) build(ctx context.Context, node rig.Node, root string) (*rig.Machine, error) {
	template := usualNode(node.Name)
	for i := len(template.Labels); i < s.labels; i++ {
		template.Labels[fmt.Sprint("example.com/feature-", i)] = "true"
	}
	if err := node.Register(ctx, template); err != nil {
		return nil, err
	}
	err := forEach(ctx, s.pods, 0, func(i int) error {
		_, err := node.Client.CoreV1().Pods(namespace).Create(ctx, usualPod(node.Name, i), metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("create its pods: %w", err)
	}
	host := fakehost.PlainServer()
	for i := len(host.PCI); i < s.devices; i++ {
		address := fmt.Sprintf("0001:%02x:%02x.%d", i/256, i/8%32, i%8)
		host.PCI = append(host.PCI, fakehost.Device{Address: address, Class: 0x0200, Vendor: 0x8086, Device: 0x154c, Driver: "iavf"})
	}
	return rig.NewMachine(root, host)
}

func (c *cost) readUsage(pid int) error {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return fmt.Errorf("read the agent's usage, which needs Linux: %w", err)
	}
	stat, statErr := process.Stat()
	status, statusErr := process.NewStatus()
	c.cpu, c.peak, c.private = time.Duration(stat.CPUTime()*float64(time.Second)), status.VmHWM, status.RssAnon
	return errors.Join(statErr, statusErr)
}
