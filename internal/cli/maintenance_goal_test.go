package cli

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan"
	"github.com/nodemark/nodemark/internal/state"
)

// answered returns node as an agent leaves it that has seen its annotations. Only the first cause is admitted.
func answered(t *testing.T, node *corev1.Node, phase state.Phase, action config.Action, causes ...string) *corev1.Node {
	t.Helper()
	var record state.Record
	record.Maintenance = state.Maintenance{Phase: phase, Action: action, Answered: []string{state.Of(node).Request().ID}}
	for _, name := range causes {
		c := state.Cause{Name: name, Action: action}
		if phase.IsOut() && name == causes[0] {
			c.Admitted = time.Now()
		}
		record.Maintenance.Causes = append(record.Maintenance.Causes, c)
	}
	node = node.DeepCopy()
	node.Spec.Unschedulable = action == config.ActionDrain
	if err := record.WriteTo(node, marks.Owned); err != nil {
		t.Fatal(err)
	}
	return node
}

func TestAWaitEndsOnlyOnTheAnswerToItsOwnRequest(t *testing.T) {
	now, fresh := time.Now(), &corev1.Node{}
	plain, drain := state.Request{Cause: "annotation"}, state.Request{Cause: "annotation", Action: "drain", ID: "earlier"}
	drained := answered(t, drain.On(fresh), "drained", "drain", "annotation")
	unchanged := func(node *corev1.Node) *corev1.Node { return node }
	says := func(phase state.Phase, action config.Action) func(*corev1.Node) *corev1.Node {
		return func(node *corev1.Node) *corev1.Node { return answered(t, node, phase, action, "annotation") }
	}
	for _, tc := range []struct {
		name    string
		before  *corev1.Node
		request state.Request
		then    func(*corev1.Node) *corev1.Node
		done    bool
		failure string
	}{
		{"excluded", fresh, plain, says("excluded", "taint"), true, ""},
		{"drained", fresh, drain, says("drained", "drain"), true, ""},
		{"asked again and answered again", drained, drain, says("drained", "drain"), true, ""},
		{"settling", fresh, plain, says("settling", "taint"), false, ""},
		{"the fleet's own action is drain", fresh, plain, says("draining", "drain"), false, ""},
		{"a weaker action", fresh, drain, says("excluded", "taint"), false, ""},
		{"left by the same request", drained, drain, unchanged, false, ""},
		{"left by a withdrawn request", state.Request{}.On(drained), drain, unchanged, false, ""},
		{"left by a signal", answered(t, fresh, "excluded", "taint", "updater"), plain, unchanged, false, ""},
		{"out for a signal, while the request waits", fresh, plain, func(n *corev1.Node) *corev1.Node {
			return answered(t, n, "excluded", "taint", "updater", "annotation")
		}, false, ""},
		{"withdrawn meanwhile", fresh, drain, func(n *corev1.Node) *corev1.Node { return state.Request{}.On(says("drained", "drain")(n)) }, false, "withdrawn"},
		{"replaced by the same request", fresh, drain, drain.On, false, "changed"},
		{"lapsed", fresh, state.Request{Cause: "annotation", Until: new(now.Add(-time.Hour))}, says("excluded", "taint"), false, "lapsed"},
		{"uncordoned", fresh, drain, func(n *corev1.Node) *corev1.Node {
			n = says("drained", "drain")(n)
			n.Spec.Unschedulable = false
			return n
		}, false, "uncordoned"},
	} {
		tc.request.ID = "ours"
		got, err := carriedOut(tc.request)(state.Of(tc.then(tc.request.On(tc.before))), now)
		if got.done != tc.done || (err != nil) != (tc.failure != "") || err != nil && !strings.Contains(err.Error(), tc.failure) {
			t.Errorf("%s: got %+v, %v", tc.name, got, err)
		}
	}
}

func TestANodeThatASignalIsAboutToTakeOutIsNotBack(t *testing.T) {
	got, err := returned(withdrawal{})(state.Of(answered(t, &corev1.Node{}, "pending", "taint", "reboot-required")), time.Now())
	if err != nil || got.done || !strings.Contains(got.text, "reboot-required") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWhatANodeWaitsForIsReadFromItsRecordAlone(t *testing.T) {
	asked := state.Request{Cause: "annotation", Reason: "disk, with the action drain. Waiting for Godot"}
	now := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		settings string
		requests []state.Request
		want     string
	}{
		"pending":    {"NODEMARK_MAINTENANCE_MAX_NODES=1", []state.Request{asked}, "a slot: at most 1 node may be in maintenance"},
		"settling":   {"", []state.Request{asked}, "load balancers to finish with the node, until 2030-01-31T12:00:30Z"},
		"excluded":   {"NODEMARK_MAINTENANCE_SETTLE=off", []state.Request{asked}, ""},
		"draining":   {"NODEMARK_MAINTENANCE_SETTLE=off NODEMARK_MAINTENANCE_ACTION=drain", []state.Request{asked}, "its pods to leave"},
		"recovering": {"", []state.Request{asked, {}}, "gate node-ready (the Node is not Ready)"},
	} {
		cfg, _, err := config.Load(strings.Fields(tc.settings), nil)
		if err != nil {
			t.Fatal(err)
		}
		node := &corev1.Node{}
		for _, r := range tc.requests {
			p, err := plan.Make(cfg, facts.Facts{}, r.On(node), now)
			if err != nil {
				t.Fatal(err)
			}
			node = p.Node
		}
		if got := statusOf(node, now).Maintenance; got.State != name || got.WaitingFor != tc.want {
			t.Errorf("%s: got %+v, want it to wait for %q", name, got, tc.want)
		}
	}
}

func TestAnOwnersWaitGoesByItsOwnCause(t *testing.T) {
	now := time.Now()
	asked := state.Request{Owner: "ci", Cause: "annotation", ID: "ours"}
	theirs := state.Cause{Name: "annotation", Owner: "hardware", Action: "drain", Admitted: now}
	for name, tc := range map[string]struct {
		phase   state.Phase
		own     state.Cause
		done    bool
		failure string
	}{
		"another's drain goes on": {"draining", state.Cause{Action: "taint", Admitted: now}, true, ""},
		"its own drain goes on":   {"draining", state.Cause{Action: "drain", Admitted: now}, false, ""},
		"drained for another":     {"drained", state.Cause{Action: "drain"}, false, ""},
		"aborted":                 {"pending", state.Cause{Action: "drain", RetryAt: now}, false, "aborted"},
	} {
		tc.own.Name, tc.own.Owner = "annotation", "ci"
		n := state.Of(asked.On(&corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}))
		n.Record.Maintenance = state.Maintenance{Phase: tc.phase, Action: "drain", Answered: []string{"ours"}, Causes: state.Causes{theirs, tc.own}}
		got, err := carriedOut(asked)(n, now)
		if got.done != tc.done || (err != nil) != (tc.failure != "") || err != nil && !strings.Contains(err.Error(), tc.failure) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
