package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/state"
)

// recorded returns a Ready Node whose zone is the first letter of its name. Each setting is KEY=VALUE, or RULE:KEY=VALUE.
func recorded(t *testing.T, name, settings string, edits ...func(*corev1.Node, *state.Record)) *corev1.Node {
	t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"zone": name[:1]}}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	var record state.Record
	record.PolicyRead = true
	for setting := range strings.FieldsSeq(settings) {
		var rule string
		if before, after, ruled := strings.Cut(setting, ":"); ruled {
			rule, setting, node.Labels[marks.MaintenanceGroup] = before, after, before
		}
		key, value, _ := strings.Cut(setting, "=")
		record.Policy = append(record.Policy, facts.Setting{Key: "maintenance." + key, Value: value, Rule: rule})
	}
	for _, edit := range edits {
		edit(node, &record)
	}
	if err := record.WriteTo(node, marks.Owned); err != nil {
		t.Fatal(err)
	}
	return node
}

func isOut(_ *corev1.Node, r *state.Record) { r.Maintenance.Phase = state.Excluded }

func isDown(node *corev1.Node, _ *state.Record) { node.Status.Conditions = nil }

func waitsForSlot(node *corev1.Node, r *state.Record) {
	r.Maintenance.Phase = state.Pending
	r.Maintenance.Blockers = []state.Blocker{{Kind: state.OnSlot, Budgets: slices.DeleteFunc(state.Budgets(config.Recorded(r.Policy), node),
		func(b state.Budget) bool { return b.Limits == state.Limits{} })}}
}

func described(t *testing.T, node *corev1.Node, fleet ...*corev1.Node) string {
	t.Helper()
	d := describe(memberOf(node), time.Now())
	d.addBudgets(memberOf(node), censusOf(fleet), time.Now())
	var text strings.Builder
	if err := d.writeText(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestWhatASelectionWouldLeaveWithNoServingNode(t *testing.T) {
	for _, tc := range []struct{ inA, inB, chosen, out, want string }{
		{"", "", "a1 a2", "", ""},
		{"", "", "a1 a2 b1 b2", "", "the cluster"},
		{"maxNodes=3", "maxNodes=3", "a1 a2 b1 b2", "", ""},
		{"maxNodes=4", "maxNodes=4", "a1 a2 b1 b2", "", "the cluster"},
		{"minServing=1", "minServing=1", "a1 a2 b1 b2", "", ""},
		{"minServing=1", "", "a1 a2 b1 b2", "", "the cluster"},
		{"groupLabel=zone", "groupLabel=zone", "a1 b1", "", ""},
		{"groupLabel=zone", "groupLabel=zone", "a1 a2", "", "the group with zone=a"},
		{"groupLabel=zone minServing=1", "groupLabel=zone minServing=1", "a1 a2 b1 b2", "", ""},
		{"web:maxNodes=1", "", "a1 a2 b1 b2", "", ""},
		{"web:maxNodes=1", "", "a2", "a1", ""},
		{"web:maxNodes=2", "", "a2", "a1", "the pool web"},
		{"web:maxNodes=50%", "", "a1 a2", "", ""},
		{"web:maxNodes=51%", "", "a1 a2", "", "the pool web"},
		{"maxNodes=1 web:maxNodes=2", "maxNodes=1", "a1 a2", "", ""},
		{"minServing=1 web:maxNodes=2", "minServing=1", "a1 a2", "", "the pool web"},
		{"web:maxNodes=2 web:groupLabel=zone", "web:maxNodes=2 web:groupLabel=zone", "b1 b2", "", "the pool web with zone=b"},
	} {
		var fleet, chosen []*corev1.Node
		for name, settings := range map[string]string{"a1": tc.inA, "a2": tc.inA, "b1": tc.inB, "b2": tc.inB} {
			node := recorded(t, name, settings)
			if name == tc.out {
				node = recorded(t, name, settings, isOut)
			}
			if fleet = append(fleet, node); strings.Contains(tc.chosen, name) {
				chosen = append(chosen, node)
			}
		}
		var got string
		if c, empty := newOutage(censusOf(fleet), chosen, time.Now()).emptied(); empty {
			got = report.Coverage(c)
		}
		if got != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}

func TestDescribeNamesTheLimitThatBinds(t *testing.T) {
	justBack := func(_ *corev1.Node, r *state.Record) { r.History = state.History{{Ended: time.Now()}} }
	controlPlane := func(node *corev1.Node, _ *state.Record) { node.Labels["node-role.kubernetes.io/control-plane"] = "" }
	waiting := func(settings string) *corev1.Node { return recorded(t, "a1", settings, waitsForSlot) }
	for want, fleet := range map[string][]*corev1.Node{
		`pool web +1/1 +1 +maxNodes +a2, excluded\n +cluster +1/2 +1 +- `:   {waiting("maxNodes=2 web:maxNodes=1"), recorded(t, "a2", "web:maxNodes=1", isOut)},
		`cluster +0 +2 \(min 2\) +minServing\n(?s:.*)Too few other nodes`:   {waiting("minServing=2"), recorded(t, "a2", "")},
		`1/1 \(10%\) .* a2 \(cooling down\)\n(?s:.*)cooldown of 1h0m0s is`:  {waiting("maxNodes=10% cooldown=1h"), recorded(t, "a2", "", justBack)},
		`a2 \(not Ready\)(?s:.*)annotate node a2 nodemark.io/maintenance=n`: {waiting("maxNodes=1"), recorded(t, "a2", "", isOut, isDown)},
		`control plane +1/1 (?s:.*)a2 is not Ready.* until it is mended`:    {recorded(t, "a1", "", controlPlane, waitsForSlot), recorded(t, "a2", "", controlPlane, isDown)},
		`Policy:\n +maintenance.settle +2m +rule web\n +maintenance.maxNodes +2 +the agent's settings\n +maintenance.maxNodes +1 +rule web\n`: {
			waiting("settle=1m maxNodes=2 web:settle=2m web:maxNodes=1"),
		},
	} {
		if got := described(t, fleet[0], fleet...); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("want %s of:\n%s", want, got)
		}
	}
}
