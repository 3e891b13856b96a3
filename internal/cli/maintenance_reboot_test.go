package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

func noon() time.Time { return time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC) }

func rebootRequest() state.Request {
	return state.Request{Cause: "annotation", Action: "reboot", Reason: "kernel", By: "ann", ID: "first"}
}

// nodeIn returns a ready Node that has a request, and that state of its maintenance.
func nodeIn(t *testing.T, name string, r state.Request, s state.Servicing) *corev1.Node {
	t.Helper()
	node := r.On(&corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue}, {Type: marks.ConditionReady, Status: corev1.ConditionTrue},
	}}})
	node.Name = name
	if err := (state.Record{Stages: state.Stages{Servicing: s}}).WriteTo(node, marks.Owned); err != nil {
		t.Fatal(err)
	}
	return node
}

// underWay is the state of a node that has answered rebootRequest.
func underWay(phase state.Phase, blockers ...state.Blocker) state.Servicing {
	c := rebootRequest().AsCause("")
	if phase.IsOut() {
		c.Admitted = noon()
	}
	return state.Servicing{Maintenance: state.Maintenance{Phase: phase, Action: "reboot", Causes: state.Causes{c}, Answered: []string{c.ID}, Blockers: blockers}}
}

// fulfilled is the state of a node that has had the reboot of rebootRequest.
func fulfilled(m state.Maintenance, assumed bool) state.Servicing {
	return state.Servicing{Maintenance: m, Rebooted: state.Answers{{Key: "annotation", ID: "first", Usual: true, At: noon(), Assumed: assumed}}}
}

func TestWhichRebootsAreAskedAnew(t *testing.T) {
	done := fulfilled(state.Maintenance{}, false)
	same, past := func(*state.Request) {}, new(noon().Add(-time.Hour))
	for name, tc := range map[string]struct {
		was      func(*state.Request)
		state    state.Servicing
		id, news string
	}{
		"standing":            {same, underWay("pending"), "first", "already requested"},
		"another caller's":    {func(r *state.Request) { r.By = "bob" }, underWay("pending"), "first", "already requested"},
		"on other terms":      {func(r *state.Request) { r.InWindow = true }, underWay("pending"), "first", "left with its own"},
		"by the usual action": {func(r *state.Request) { r.Action = "" }, underWay("rebooting"), "first", "already requested"},
		"done":                {same, done, "first", "nothing asked anew: it has had its reboot, at 2030-01-31T12:00:00Z"},
		"done and lapsed":     {func(r *state.Request) { r.Until = past }, done, "first", "nothing asked anew"},
		"assumed":             {same, fulfilled(state.Maintenance{}, true), "first", "may have had"},
		"lapsed":              {func(r *state.Request) { r.Until = past }, state.Servicing{}, "first", "reboot requested"},
		"written off":         {func(r *state.Request) { r.Never = true }, state.Servicing{}, "", "not asked"},
		"only a drain":        {func(r *state.Request) { r.Action = "drain" }, state.Servicing{}, "second", "reboot requested"},
		"another's, and done": {func(r *state.Request) { r.Reason, r.By = "bios", "bob" }, done, "second", "(bios, by bob), which is done"},
	} {
		was, next := rebootRequest(), rebootRequest()
		tc.was(&was)
		next.ID = "second"
		node, news, err := askOnce(next)(state.Of(nodeIn(t, "a", was, tc.state)), noon())
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := state.Of(node).Request(); got.ID != tc.id || !strings.Contains(news, tc.news) || got.Done == nil && got.Lapsed(noon()) {
			t.Errorf("%s: got %+v and %q", name, got, news)
		}
	}
}

func TestWhenARebootIsThere(t *testing.T) {
	repair := state.Maintenance{Phase: "excluded", Causes: state.Causes{{Name: "annotation", Owner: "hardware", Admitted: noon()}}}
	for want, tc := range map[string]struct {
		state        state.Servicing
		done, failed bool
	}{
		"no agent has answered":                {state: state.Servicing{}},
		"drained, waits for the reboot helper": {state: underWay("drained", state.Blocker{Kind: state.OnRebootHelper})},
		"up for 1m":                            {state: underWay("rebooting", state.Blocker{Kind: state.OnReboot, Detail: "up for 1m"})},
		"rebooted, and recovering":             {state: fulfilled(state.Maintenance{Phase: "recovering"}, false)},
		"kept out by the request of hardware":  {state: fulfilled(repair, false)},
		"back in service":                      {state: fulfilled(state.Maintenance{}, false), done: true},
		"may have had its reboot":              {state: fulfilled(state.Maintenance{}, true), failed: true},
	} {
		usual := rebootRequest()
		usual.Action = "" // the node's usual action is reboot
		for _, r := range []state.Request{rebootRequest(), usual} {
			got, err := carriedOut(r)(state.Of(nodeIn(t, "a", r, tc.state)), noon())
			if got.done != tc.done || (err != nil) != tc.failed || !strings.Contains(fmt.Sprint(got.text, err), want) {
				t.Errorf("%s, with the action %q: got %+v, %v", want, r.Action, got, err)
			}
		}
	}
}

// rollOf returns a waiter that has heard of these Nodes at noon, and what it prints.
func rollOf(t *testing.T, nodes ...*corev1.Node) (*waiter, *strings.Builder) {
	t.Helper()
	out := new(strings.Builder)
	w := newWaiter(Process{Stdout: out}, nodes, rolled(nodes, ""))
	w.roll, w.patience = true, rollPatience
	if err := w.hear(kube.NodeNews{Nodes: nodes, Complete: true}, nil, noon()); err != nil {
		t.Fatal(err)
	}
	return w, out
}

func TestARollIsGivenUpOnlyWhenItStandsStill(t *testing.T) {
	var nodes []*corev1.Node
	for i := range 40 {
		nodes = append(nodes, nodeIn(t, fmt.Sprintf("n%02d", i), rebootRequest(), underWay("pending")))
	}
	w, out := rollOf(t, nodes...)
	now := noon()
	move := func(name string, s state.Servicing) {
		now = now.Add(50 * time.Minute)
		if err := errors.Join(w.passTime(now), w.hear(kube.NodeNews{Nodes: []*corev1.Node{nodeIn(t, name, rebootRequest(), s)}}, nil, now)); err != nil {
			t.Fatal(err)
		}
	}
	for _, node := range nodes[:20] {
		move(node.Name, fulfilled(state.Maintenance{}, false))
	}
	move("n39", underWay("rebooting", state.Blocker{Kind: state.OnBoot, Until: now.Add(65 * time.Minute)}))
	err := errors.Join(w.passTime(now.Add(15*time.Minute)), w.passTime(now.Add(75*time.Minute)))
	if exit, _ := errors.AsType[exitError](err); exit.code != exitTimeout || !strings.Contains(err.Error(), ":\n  n39: rebooting, waits for the machine to reboot, which was due by") {
		t.Errorf("want the late node named first, got %v", err)
	}
	if !strings.Contains(out.String(), "back in service (20 of 40)") {
		t.Errorf("got %s", out)
	}
}

func TestARollOutwaitsWindowsAndCooldowns(t *testing.T) {
	for _, b := range []state.Blocker{
		{Kind: state.OnWindow, Until: noon().Add(48 * time.Hour)},
		{Kind: state.OnSlot, Budgets: []state.Budget{{Limits: state.Limits{MaxNodes: 1}, Cooldown: 48 * time.Hour}}},
	} {
		w, _ := rollOf(t, nodeIn(t, "a", rebootRequest(), underWay("pending", b)))
		if early, late := w.passTime(noon().Add(48*time.Hour)), w.passTime(noon().Add(49*time.Hour)); early != nil || late == nil {
			t.Errorf("%s: got %v, and then %v", b.Kind, early, late)
		}
	}
}

func TestARollGoesOnPastANodeThatFails(t *testing.T) {
	at := func(name string, s state.Servicing) *corev1.Node { return nodeIn(t, name, rebootRequest(), s) }
	done := fulfilled(state.Maintenance{}, false)
	w, _ := rollOf(t, at("done", done), at("gone", underWay("pending")), at("last", underWay("pending")))
	for _, last := range []state.Servicing{underWay("draining"), done} {
		if over, err := w.outcome(); over {
			t.Fatalf("over too soon, with %v", err)
		}
		if err := w.hear(kube.NodeNews{Nodes: []*corev1.Node{at("last", last)}, Complete: true}, nil, noon()); err != nil {
			t.Fatal(err)
		}
	}
	if over, err := w.outcome(); !over || fmt.Sprint(err) != "1 of 3 nodes did not get there:\n  gone: the Node was deleted" {
		t.Errorf("got %t, %v", over, err)
	}
}

func TestDescribeSaysWhatToDoAboutEachWaitOfAReboot(t *testing.T) {
	for want, b := range map[string]state.Blocker{
		"reboot.enabled=true":     {Kind: state.OnRebootHelper},
		"volumeattachments":       {Kind: state.OnVolume, Object: "disk"},
		"updater has finished":    {Kind: state.OnUpdater},
		"the request of hardware": {Kind: state.OnRequest, Object: "request:hardware"},
		"reboot.minUptime":        {Kind: state.OnReboot, Detail: "refused"},
		"any new boot counts":     {Kind: state.OnBoot, Until: noon()},
	} {
		d := describe(memberOf(nodeIn(t, "a", rebootRequest(), underWay("rebooting", b))), noon())
		if !slices.ContainsFunc(d.Advice, func(text string) bool { return strings.Contains(text, want) }) {
			t.Errorf("%s: want %q in %q", b.Kind, want, d.Advice)
		}
	}
}

func TestAMachineThatWentDownBeforeItsOrderWasRecordedIsLateAllTheSame(t *testing.T) {
	s := underWay("rebooting", state.Blocker{Kind: state.OnReboot, Since: noon()})
	s.Reboot = state.Reboot{BootID: "old"}
	node := nodeIn(t, "a", rebootRequest(), s)
	node.Status.Conditions[0].Status = corev1.ConditionUnknown
	d := describe(memberOf(node), noon().Add(time.Hour))
	if !strings.Contains(d.Maintenance.WaitingFor, "was due by 2030-01-31T12:15:00Z") || !strings.Contains(d.Advice[0], "console") {
		t.Errorf("got %q and %q", d.Maintenance.WaitingFor, d.Advice)
	}
}
