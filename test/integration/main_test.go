// Package integration tests the real binary, built with the race detector, against a real kube-apiserver.
package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/test/internal/cluster"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// shared is set up once. Each test has Nodes of its own.
var shared struct {
	cluster *cluster.Cluster
	binary  string
	serial  atomic.Int64
}

func TestMain(m *testing.M) {
	cluster.RunSuite(m, func(ctx context.Context, c *cluster.Cluster) (err error) {
		shared.cluster = c
		shared.binary, err = c.Build(ctx, "-race")
		return err
	})
}

// bench is one node under test: its machine, its Node, and its agent behind a tap.
type bench struct {
	ctx     context.Context
	fatal   func(...any)
	node    rig.Node
	machine *rig.Machine
	tap     *rig.Tap
	agent   *rig.Agent
	logs    []func() string
}

func newBench(c *cluster.Cluster, name, dir string, fatal func(...any)) *bench {
	name = regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(name), "-")
	name = fmt.Sprintf("%.40s%d", name, shared.serial.Add(1))
	b := &bench{ctx: context.Background(), fatal: fatal, node: rig.Node{Client: c.Client, Name: name}}
	var err error
	b.machine, err = rig.NewMachine(filepath.Join(dir, "root"), fakehost.PlainServer())
	b.must(err)
	b.tap, err = rig.NewTap(c.Config, filepath.Join(dir, "kubeconfig"))
	b.must(err)
	return b
}

// setUp returns a bench on the shared cluster, for a test written in Go.
func setUp(t *testing.T) *bench {
	t.Helper()
	return setUpOn(t, shared.cluster)
}

func setUpOn(t *testing.T, c *cluster.Cluster) *bench {
	t.Helper()
	b := newBench(c, t.Name(), t.TempDir(), t.Fatal)
	t.Cleanup(func() { b.finish(t) })
	return b
}

// finish ends everything, and fails the test if an agent has met a data race.
func (b *bench) finish(tb testing.TB) {
	tb.Helper()
	if b.agent != nil {
		b.agent.Kill()
	}
	b.tap.Close()
	b.machine.Close()
	_ = b.node.Delete(b.ctx) // not every test leaves one
	for _, read := range b.logs {
		if log := read(); strings.Contains(log, "DATA RACE") {
			tb.Errorf("the agent met a data race:\n%s", log)
		} else if tb.Failed() {
			tb.Logf("the log of %s ends:\n%s", b.node.Name, log[max(0, len(log)-2000):])
		}
	}
}

func (b *bench) must(err error) {
	if err != nil {
		b.fatal(err)
	}
}

func (b *bench) environment(settings ...string) []string {
	defaults := append(b.machine.Settings(), "NODEMARK_LOG_LEVEL=debug")
	return rig.Environment(b.tap.Kubeconfig, b.node.Name, append(defaults, settings...)...)
}

func (b *bench) start(settings ...string) {
	agent, err := rig.StartAgent(shared.binary, b.environment(settings...))
	b.must(err)
	b.agent, b.logs = agent, append(b.logs, agent.Log)
}

// run registers a plain Node, and starts an agent and lets it finish.
func (b *bench) run(settings ...string) {
	b.must(b.node.Register(b.ctx, corev1.Node{}))
	b.start(settings...)
	b.idle()
}

func (b *bench) annotate(key, value string) {
	_, err := b.node.Annotate(b.ctx, key, value)
	b.must(err)
}

func (b *bench) await(check func(*corev1.Node) error) *corev1.Node {
	node, err := b.node.Await(b.ctx, check)
	b.must(err)
	return node
}

// idle returns once the agent has done all it will do about what it knows. That
// is how a test shows, without sleeping, that something does not happen.
func (b *bench) idle() *corev1.Node {
	b.must(b.agent.AwaitReadyz(b.ctx, http.StatusOK))
	b.annotate("test/tick", strconv.FormatInt(shared.serial.Add(1), 10))
	return b.await(func(node *corev1.Node) error {
		if !strings.Contains(b.agent.Log(), `"resourceVersion":"`+node.ResourceVersion+`"`) {
			return fmt.Errorf("the agent has not finished with version %s of the Node", node.ResourceVersion)
		}
		return nil
	})
}

// awaitEvent waits for an event whose "Type Reason: message" matches pattern.
func (b *bench) awaitEvent(pattern string) {
	re := regexp.MustCompile(pattern)
	b.must(rig.Eventually(b.ctx, func() error {
		events, err := b.node.Events(b.ctx)
		var seen []string
		for _, e := range events {
			if seen = append(seen, e.Type+" "+e.Reason+": "+e.Message); re.MatchString(seen[len(seen)-1]) {
				return nil
			}
		}
		return errors.Join(fmt.Errorf("no event matches %s among %q", pattern, seen), err)
	}))
}
