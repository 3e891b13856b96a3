//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The node of hack/e2e/run.sh.
const (
	nodeName = "n1"
	nodeIP   = "192.0.2.1"
)

// Keys are spelled out, not imported, so that renaming one fails here.
const (
	startupTaint     = "nodemark.io/not-ready"
	maintenance      = "nodemark.io/maintenance" // the annotation and the taint
	maintenanceState = "nodemark.io/maintenance-state"
	exclusion        = "node.kubernetes.io/exclude-from-external-load-balancers"
)

func (s *scenario) node() *corev1.Node {
	s.Helper()
	node, err := s.client.CoreV1().Nodes().Get(s.Context(), nodeName, metav1.GetOptions{})
	s.must(err)
	return node
}

func (s *scenario) registerNodeAfresh() {
	s.Helper()
	s.must(s.client.CoreV1().Nodes().Delete(s.Context(), nodeName, metav1.DeleteOptions{}))
	s.restartKubelet()
	s.awaitNode(condition(corev1.NodeReady, corev1.ConditionTrue), untainted(corev1.TaintNodeNotReady))
}

// restartKubelet returns once the harness has started the next one.
func (s *scenario) restartKubelet() {
	s.Helper()
	current := func() (int, error) {
		text, err := os.ReadFile(filepath.Join(s.clusterDir, "kubelet.pid"))
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(strings.TrimSpace(string(text)))
	}
	old, err := current()
	s.must(err)
	kubelet, err := os.FindProcess(old)
	s.must(err)
	s.must(kubelet.Kill())
	s.eventually("the kubelet is back", func(context.Context) error {
		pid, err := current()
		return errors.Join(err, unless(pid != old, "it is still process %d", old))
	})
}

// A nodeCheck says what is wrong with a Node, if anything.
type nodeCheck func(*corev1.Node) error

func all(checks ...nodeCheck) nodeCheck {
	return func(node *corev1.Node) (err error) {
		for _, check := range checks {
			err = errors.Join(err, check(node))
		}
		return err
	}
}

func labelled(key, want string) nodeCheck {
	return func(node *corev1.Node) error {
		got, ok := node.Labels[key]
		return unless(ok && got == want, "label %s is %q, want %q", key, got, want)
	}
}

func unlabelled(key string) nodeCheck {
	return func(node *corev1.Node) error {
		_, ok := node.Labels[key]
		return unless(!ok, "label %s is there", key)
	}
}

func tainted(key string) nodeCheck {
	return func(node *corev1.Node) error {
		ok := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
		return unless(ok, "taint %s is not among %v", key, node.Spec.Taints)
	}
}

func untainted(key string) nodeCheck {
	return func(node *corev1.Node) error {
		return unless(tainted(key)(node) != nil, "taint %s is there", key)
	}
}

func condition(kind corev1.NodeConditionType, want corev1.ConditionStatus) nodeCheck {
	return func(node *corev1.Node) error {
		ok := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == kind && c.Status == want
		})
		return unless(ok, "condition %s is not %s", kind, want)
	}
}

// markedLike compares all that nodemark may write, but for the conditions and the history of maintenances.
func markedLike(want *corev1.Node) nodeCheck {
	type marks struct {
		Labels, Annotations map[string]string
		Spec                corev1.NodeSpec
	}
	return func(got *corev1.Node) error {
		diff := cmp.Diff(marks{want.Labels, withoutHistory(want), want.Spec}, marks{got.Labels, withoutHistory(got), got.Spec}, cmpopts.EquateEmpty())
		return unless(diff == "", "marks (-want +got):\n%s", diff)
	}
}

// assertNode checks the Node as it is now.
func (s *scenario) assertNode(checks ...nodeCheck) {
	s.Helper()
	s.must(all(checks...)(s.node()))
}

// awaitNode returns the first Node seen to pass every check at once.
func (s *scenario) awaitNode(checks ...nodeCheck) (node *corev1.Node) {
	s.Helper()
	s.eventually("the Node is as expected", func(ctx context.Context) (err error) {
		if node, err = s.client.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{}); err != nil {
			return err
		}
		return all(checks...)(node)
	})
	return node
}

// throughout checks every version of the Node while action runs, so that a
// mark that goes and comes back does not pass.
func (s *scenario) throughout(check nodeCheck, action func()) {
	s.Helper()
	node := s.node()
	s.must(check(node))
	versions, err := s.client.CoreV1().Nodes().Watch(s.Context(), metav1.SingleObject(node.ObjectMeta))
	s.must(err)
	defer versions.Stop()

	action()

	for last := s.node().ResourceVersion; node.ResourceVersion != last; {
		select {
		case event := <-versions.ResultChan():
			var ok bool
			if node, ok = event.Object.(*corev1.Node); !ok {
				s.Fatalf("the watch of the Node ended: %v", event.Object)
			}
			s.must(check(node))
		case <-time.After(patience):
			s.Fatalf("the watch of the Node never reached version %s", last)
		}
	}
}

func (s *scenario) startMaintenance() *corev1.Node {
	s.Helper()
	s.run("kubectl", "annotate", "node", nodeName, maintenance+"=true")
	return s.awaitNode(labelled(exclusion, "true"), tainted(maintenance), labelled(maintenanceState, "excluded"),
		condition("NodemarkMaintenance", corev1.ConditionTrue))
}

func (s *scenario) stopMaintenance() {
	s.Helper()
	s.run("kubectl", "annotate", "node", nodeName, maintenance+"-")
}

// withoutHistory returns the Node's annotations.
func withoutHistory(node *corev1.Node) map[string]string {
	const key = "nodemark.io/owned"
	annotations := maps.Clone(node.Annotations)
	var record map[string]json.RawMessage
	if json.Unmarshal([]byte(annotations[key]), &record) == nil {
		delete(record, "history")
		annotations[key] = fmt.Sprintf("%s", record)
	}
	return annotations
}
