package fleet

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// Keys are spelled out, not imported, so that renaming one fails here.
const (
	request   = "nodemark.io/maintenance"
	state     = "nodemark.io/maintenance-state"
	exclusion = "node.kubernetes.io/exclude-from-external-load-balancers"
	ledger    = "nodemark.io/slots"
	// fleetLabel has the name of a Node's fleet. As the group label, it lets tests run side by side.
	fleetLabel = "test/fleet"
)

// fleet is one test's Nodes and agents. Its methods end the test on failure.
type fleet struct {
	*testing.T
	// name is also that of the namespace for its Leases and pods.
	name     string
	client   kubernetes.Interface
	config   *rest.Config // of the agents
	binary   string
	machine  *rig.Machine
	settings []string
	rules    string // the path of the file, if there is one
	serial   int
}

// member is one node, with its agent behind a tap.
type member struct {
	rig.Node
	f      *fleet
	labels map[string]string
	tap    *rig.Tap
	agent  *rig.Agent
}

// newFleet returns a fleet that is a group of its own.
func newFleet(t *testing.T, settings ...string) *fleet {
	t.Helper()
	t.Parallel()
	return newSoleFleet(t, append(settings, "NODEMARK_MAINTENANCE_GROUP_LABEL="+fleetLabel)...)
}

// newSoleFleet returns a fleet that has the cluster to itself.
func newSoleFleet(t *testing.T, settings ...string) *fleet {
	t.Helper()
	f := &fleet{T: t, name: fmt.Sprint("f", shared.serial.Add(1)), client: shared.cluster.Client, config: shared.cluster.Config, binary: shared.binary}
	f.settings = append([]string{"POD_NAMESPACE=" + f.name, "NODEMARK_MAINTENANCE_SETTLE=0s"}, settings...)
	_, err := f.client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.name}}, metav1.CreateOptions{})
	f.must(err)
	f.machine, err = rig.NewMachine(t.TempDir(), fakehost.PlainServer())
	f.must(err)
	return f
}

func (f *fleet) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) eventually(check func() error) {
	f.Helper()
	f.must(rig.Eventually(f.Context(), check))
}

// add registers a Node, and starts its agent.
func (f *fleet) add(labels map[string]string) *member {
	f.Helper()
	f.serial++
	m := &member{Node: rig.Node{Client: f.client, Name: fmt.Sprint(f.name, "-", f.serial)}, f: f, labels: map[string]string{fleetLabel: f.name}}
	maps.Copy(m.labels, labels)
	var err error
	m.tap, err = rig.NewTap(f.config, filepath.Join(f.TempDir(), "kubeconfig"))
	f.must(err)
	m.register(nil)
	m.start()
	f.Cleanup(func() {
		m.kill()
		m.tap.Close()
		_ = m.Delete(context.Background()) // not every test leaves one
		if log := m.agent.Log(); f.Failed() {
			f.Logf("the log of %s ends:\n%s", m.Name, log[max(0, len(log)-600):])
		}
	})
	return m
}

// addMany returns once each agent has marked its Node.
func (f *fleet) addMany(n int) (members []*member) {
	f.Helper()
	for range n {
		members = append(members, f.add(nil))
	}
	for _, m := range members {
		f.must(m.agent.AwaitReadyz(f.Context(), http.StatusOK))
	}
	return members
}

func (m *member) register(annotations map[string]string) {
	m.f.Helper()
	m.f.must(m.Register(m.f.Context(), corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: m.labels, Annotations: annotations}}))
}

func (m *member) start(settings ...string) {
	m.f.Helper()
	agent, err := rig.StartAgent(m.f.binary, rig.Environment(m.tap.Kubeconfig, m.Name, slices.Concat(m.f.machine.Settings(), m.f.settings, settings)...))
	m.f.must(err)
	m.agent = agent
}

func (m *member) kill() {
	if m.agent.Kill(); strings.Contains(m.agent.Log(), "DATA RACE") {
		m.f.Errorf("the agent met a data race:\n%s", m.agent.Log())
	}
}

func (m *member) annotate(key, value string) {
	m.f.Helper()
	_, err := m.Annotate(m.f.Context(), key, value)
	m.f.must(err)
}

func (m *member) await(check func(*corev1.Node) error) *corev1.Node {
	m.f.Helper()
	node, err := m.Await(m.f.Context(), check)
	m.f.must(err)
	return node
}

func (m *member) awaitState(want string) *corev1.Node {
	m.f.Helper()
	return m.await(rig.HasLabel(state, want))
}

// awaitWaiting waits until the node is in a state, and its condition says that it waits for pattern.
func (m *member) awaitWaiting(in, pattern string) *corev1.Node {
	m.f.Helper()
	re := regexp.MustCompile("Waiting for " + pattern)
	return m.await(func(node *corev1.Node) error {
		if !re.MatchString(message(node)) {
			return fmt.Errorf("the condition of %s says %q, not %s", node.Name, message(node), re)
		}
		return rig.HasLabel(state, in)(node)
	})
}

func message(node *corev1.Node) string {
	for _, c := range node.Status.Conditions {
		if c.Type == "NodemarkMaintenance" {
			return c.Message
		}
	}
	return ""
}

// enter asks for maintenance, and waits until the node is out.
func (m *member) enter() {
	m.f.Helper()
	m.annotate(request, "true")
	m.awaitState("excluded")
}

// queue asks for maintenance, and waits until the node has been refused a slot.
func (m *member) queue() {
	m.f.Helper()
	m.annotate(request, "true")
	m.awaitWaiting("pending", "a slot: at ")
}

// awaitRequests waits until the agent has sent n more requests of a kind. That
// is how a test shows, without sleeping, that the agent has had its chance.
func (m *member) awaitRequests(n int, kind func(rig.Request) bool) {
	m.f.Helper()
	want := len(m.tap.Requests(kind)) + n
	m.f.eventually(func() error {
		if got := len(m.tap.Requests(kind)); got < want {
			return fmt.Errorf("%s has sent %d such requests, not %d", m.Name, got, want)
		}
		return nil
	})
}

func isLease(r rig.Request) bool { return strings.Contains(r.URL.Path, "/leases") }

func isLeaseUpdate(r rig.Request) bool { return isLease(r) && r.Method == http.MethodPut }

// unless returns an error unless ok.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
