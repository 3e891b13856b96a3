package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/test/chaos/checker"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// These rules are judged by the run, so each is broken in a run with one real agent. The checker's own
// tests break the others, and look here for the rules that they leave out.
func TestEachRuleThatTheRunJudgesCanBeBroken(t *testing.T) {
	dir := t.TempDir() // shared, so that the agent is built once
	for _, c := range []struct {
		name   string
		rule   checker.Rule
		breach func(*testing.T, *member)
		want   string
	}{
		{"a metadata service asked on bare metal", checker.NoGuessing, poseAsCloud, "on bare metal"},
		{"a write while idle", checker.Silence, writeWhileIdle, "the idle agent sent"},
		{"a write after a restart", checker.Silence, writeAfterRestart, "wrote the Node"},
		{"an agent that aborts", checker.NoCrash, abortAgent, "crashed"},
		{"an agent that cannot start", checker.NoCrash, loseKubeconfig, "load the kubeconfig"},
		{"drift that is not repaired", checker.Convergence, driftWithoutAgent, "nodemark.io/cpu.count"},
		{"a leak", checker.Flat, leakGoroutines, "goroutines"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := soundMember(t, dir)
			c.breach(t, m)
			must(t, rig.Eventually(t.Context(), func() error {
				got := m.run.checker.Violations()
				if !slices.ContainsFunc(got, func(v checker.Violation) bool { return v.Rule == c.rule && strings.Contains(v.What, c.want) }) {
					return fmt.Errorf("no violation of %s says %q: %v", c.rule, c.want, got)
				}
				return nil
			}))
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// soundMember returns the one node of a new run. It is on bare metal and at rest, and has broken no rule.
func soundMember(t *testing.T, dir string) *member {
	t.Helper()
	r := &run{options: options{name: newRunName()}, cluster: shared.cluster, dir: dir, stopWatch: func() {}, abort: func(err error) { t.Error(err) }}
	t.Cleanup(r.tearDown)
	must(t, r.setUp(t.Context(), []role{{group: "alone"}}))
	if !r.each(t.Context(), checker.Convergence, (*member).awaitRest) {
		t.Fatalf("before the breach: %v", r.checker.Violations())
	}
	return r.members[0]
}

// poseAsCloud makes the agent ask its metadata address, which is the run's own server on loopback.
func poseAsCloud(t *testing.T, m *member) {
	m.kill()
	must(t, fakehost.Host{DMI: fakehost.CloudDMI("aws")}.Write(m.machine.Root))
	must(t, m.start())
}

// writeWhileIdle keeps sending events with the agent's kubeconfig.
func writeWhileIdle(t *testing.T, m *member) {
	config, err := clientcmd.BuildConfigFromFlags("", m.tap.Kubeconfig)
	must(t, err)
	events := kubernetes.NewForConfigOrDie(config).CoreV1().Events(m.run.name)
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for ctx.Err() == nil {
			// Refused or not, it is a write. The client's rate limit spaces them.
			_, _ = events.Create(ctx, &corev1.Event{}, metav1.CreateOptions{})
		}
	})
	m.run.each(ctx, checker.Silence, (*member).staysSilent)
}

func writeAfterRestart(t *testing.T, m *member) {
	m.kill()
	must(t, os.WriteFile(m.rebootFile(), nil, 0o600))
	m.run.each(t.Context(), checker.Silence, (*member).restartInSilence)
}

func abortAgent(t *testing.T, m *member) {
	must(t, syscall.Kill(m.agent.PID(), syscall.SIGABRT))
	_, err := m.agent.AwaitLog(t.Context(), "SIGABRT: abort")
	must(t, err)
	m.kill()
}

func loseKubeconfig(t *testing.T, m *member) {
	m.kill()
	must(t, os.Remove(m.tap.Kubeconfig))
	must(t, m.start())
	_, err := m.agent.AwaitLog(t.Context(), "load the kubeconfig")
	must(t, err)
	m.kill()
}

func driftWithoutAgent(t *testing.T, m *member) {
	m.kill()
	_, err := m.write(t.Context(), func(node *corev1.Node) { delete(node.Labels, "nodemark.io/cpu.count") })
	must(t, err)
	must(t, m.run.awaitChecker(t.Context()))
	m.run.each(t.Context(), checker.Convergence, (*member).atRest)
}

func leakGoroutines(_ *testing.T, m *member) {
	m.run.judgeGrowth(soakSamples(m.Name, func(at float64) float64 { return 40 + 20*at }))
}
