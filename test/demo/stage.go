package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/internal/fake/fakecloud"
	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/internal/fake/fakenvml"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/test/internal/cluster"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// stage is the cluster and the machines on which the demo plays.
type stage struct {
	cluster *cluster.Cluster
	bin     string // holds nodemark and kubectl
	gpu     *rig.Machine
	// settings holds each node's own variables, by its name.
	settings map[string][]string
	// servers holds the simulated machines, and agents the processes, by the same names.
	servers map[string]server
	agents  map[string]*process
	undo    []func()
}

// server is a simulated machine with its reboot helper.
type server struct {
	*rig.Machine
	helper *rig.RebootHelper
}

// process is an agent that can be started again.
type process struct {
	*rig.Agent
	binary string
	env    []string
}

func (p *process) start() error {
	agent, err := rig.StartAgent(p.binary, p.env)
	if err == nil {
		p.Agent = agent
	}
	return err
}

func (s *stage) open(ctx context.Context) (err error) {
	if s.cluster, err = cluster.Start(ctx); err != nil {
		return err
	}
	s.undo = append(s.undo, s.cluster.Stop)
	// The cluster removes its folder however the demo ends.
	dir := filepath.Dir(s.cluster.Kubeconfig)
	s.bin = filepath.Join(dir, "bin")
	if _, err := cluster.BuildNodemark(ctx, s.bin); err != nil {
		return err
	}
	kubectl, err := cluster.Tool("kubectl")
	if err != nil {
		return err
	}
	plain, err := rig.NewMachine(filepath.Join(dir, "plain"), fakehost.PlainServer())
	if err != nil {
		return err
	}
	if s.gpu, err = rig.NewMachine(filepath.Join(dir, "gpu"), fakehost.CloudT4()); err != nil {
		return err
	}
	s.undo = append(s.undo, s.gpu.Close)
	err = errors.Join(
		os.Symlink(kubectl, filepath.Join(s.bin, "kubectl")),
		s.gpu.PutOnCloud("aws", fakecloud.Instance{Type: "g4dn.xlarge", Region: "us-west-2", Zone: "us-west-2a", Spot: true}),
		s.gpu.InstallDriver(fakenvml.With(fakenvml.T4("0000:00:1e.0"))),
	)
	if err != nil {
		return err
	}
	s.settings, s.servers, s.agents = map[string][]string{"this-machine": nil}, map[string]server{}, map[string]*process{}
	for name, machine := range map[string]*rig.Machine{"gpu-node": s.gpu, "plain-node": plain} {
		helper, err := rig.NewRebootHelper(machine)
		if err != nil {
			return err
		}
		s.undo = append(s.undo, helper.Close)
		s.servers[name], s.settings[name] = server{machine, helper}, slices.Concat(machine.Settings(), helper.Settings())
	}
	return nil
}

func (s *stage) close() {
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
}

func (s *stage) node(name string) rig.Node { return rig.Node{Client: s.cluster.Client, Name: name} }

func (s *stage) startAgents(common ...string) error {
	for name, own := range s.settings {
		agent := &process{binary: filepath.Join(s.bin, "nodemark"), env: rig.Environment(s.cluster.Kubeconfig, name, slices.Concat(common, own)...)}
		if err := agent.start(); err != nil {
			return err
		}
		s.agents[name], s.undo = agent, append(s.undo, func() { agent.Kill() })
	}
	return nil
}

// rebootWhenOrdered plays a simulated machine and its kubelet through one reboot.
func (s *stage) rebootWhenOrdered(ctx context.Context, name string) error {
	const downtime = 2 * time.Second
	machine, agent, node := s.servers[name], s.agents[name], s.node(name)
	err := rig.Eventually(ctx, func() error {
		if !machine.helper.Due() {
			return fmt.Errorf("the reboot of %s has not been ordered", name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	agent.Kill()
	boot, err := machine.Reboot()
	if err != nil {
		return err
	}
	return errors.Join(
		node.Report(ctx, corev1.NodeReady, corev1.ConditionFalse, ""),
		rig.Pause(ctx, downtime),
		node.Report(ctx, corev1.NodeReady, corev1.ConditionTrue, boot),
		agent.start(),
	)
}

// command shows a command line, runs it, and shows its output.
func (s *stage) command(ctx context.Context, line string) error {
	fmt.Println("$", line)
	words := strings.Fields(line)
	cmd := exec.CommandContext(ctx, filepath.Join(s.bin, words[0]), words[1:]...)
	cmd.Env = []string{"KUBECONFIG=" + s.cluster.Kubeconfig, "HOME=" + s.bin, "NODEMARK_CLOUD=off"}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("run %s: %w", line, err)
	}
	return nil
}

// show waits until a Node passes check, and prints its taints and the labels that keep selects.
func (s *stage) show(ctx context.Context, name string, check func(*corev1.Node) error, keep func(key string) bool) error {
	node, err := s.node(name).Await(ctx, check)
	if err != nil {
		return err
	}
	var labels, taints []string
	for key, value := range node.Labels {
		if keep(key) {
			labels = append(labels, key+"="+value)
		}
	}
	slices.Sort(labels)
	for _, t := range node.Spec.Taints {
		taints = append(taints, t.ToString())
	}
	fmt.Printf("  %s\n    labels: %s\n    taints: %s\n", name, lines(labels), lines(taints))
	return nil
}

// explain waits until a Node's condition of maintenance has the text, and prints it.
func (s *stage) explain(ctx context.Context, name, text string) error {
	var said string
	_, err := s.node(name).Await(ctx, func(node *corev1.Node) error {
		c := marks.Condition(node, marks.ConditionMaintenance)
		if said = c.Reason + ": " + c.Message; !strings.Contains(said, text) {
			return fmt.Errorf("the Node %s says %q, and not %q", name, said, text)
		}
		return nil
	})
	if err == nil {
		fmt.Printf("  %s\n    %s\n", name, said)
	}
	return err
}

// runPods puts an ordinary pod and a protected job on a node. They have no grace period, since no kubelet would end it.
func (s *stage) runPods(ctx context.Context, node string) error {
	core := s.cluster.Client.CoreV1()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	if _, err := core.ServiceAccounts(metav1.NamespaceDefault).Create(ctx, account, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create the pods' ServiceAccount: %w", err)
	}
	owner := func(version, kind, name string) []metav1.OwnerReference {
		return []metav1.OwnerReference{{APIVersion: version, Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
	}
	for _, meta := range []metav1.ObjectMeta{
		{Name: "web", OwnerReferences: owner("apps/v1", "ReplicaSet", "web")},
		{Name: "training", OwnerReferences: owner("batch/v1", "Job", "training"), Annotations: map[string]string{"karpenter.sh/do-not-disrupt": "true"}},
	} {
		spec := corev1.PodSpec{NodeName: node, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{Name: "main", Image: "none"}}}
		if _, err := core.Pods(metav1.NamespaceDefault).Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("create the pod %s: %w", meta.Name, err)
		}
	}
	return nil
}

func lines(items []string) string {
	if len(items) == 0 {
		return "(none)"
	}
	return strings.Join(items, "\n            ")
}
