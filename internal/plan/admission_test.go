package plan

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/state"
)

// answer grants the claim of the next plan, beside that many other nodes that are out and that serve.
func (w *world) answer(out, serving int) {
	w.t.Helper()
	claim := w.step().Wants.Slot
	if claim == nil {
		w.t.Fatal("no slot is claimed")
	}
	need := slices.IndexFunc(claim.Needs, func(need stage.Need) bool {
		return !slices.ContainsFunc(need, func(b state.Budget) bool { return !b.Allow(out, serving) })
	})
	w.facts.Slot = facts.Of(facts.Slot{For: claim.ID(), Granted: need >= 0, Need: max(0, need), Until: w.now.Add(time.Second)})
}

// limitsOf returns those of each need of a claim, one budget after the other.
func limitsOf(claim *stage.SlotClaim) (limits []state.Limits) {
	for _, b := range slices.Concat(claim.Needs...) {
		limits = append(limits, b.Limits)
	}
	return limits
}

func (w *world) wantMessage(part string) {
	w.t.Helper()
	if got := marks.Condition(w.node, marks.ConditionMaintenance).Message; !strings.Contains(got, part) {
		w.t.Fatalf("the condition says %q, without %q", got, part)
	}
}

func (w *world) requireReboot() {
	w.facts.Signals = facts.Of(facts.HostSignals{RebootRequired: notice(facts.Notice{}), Shutdown: noNotice()})
}

func TestACauseThatWaitsForTheWindowDoesNotRideOnAnother(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SIGNALS=default,reboot-required:drain", "MAINTENANCE_MAX_NODES=1", "MAINTENANCE_WINDOW=10:00-11:00", "MAINTENANCE_SETTLE=off")
	w.requireReboot()
	w.wantState(state.Pending)

	w.announce(noNotice(), notice(facts.Notice{}))
	w.answer(0, 1)
	if p := w.wantState(state.Excluded); p.Wants.Drain != nil || w.node.Spec.Unschedulable {
		t.Fatalf("the cloud's event has let the drain in: %v", p.Changes)
	}
	w.wantMessage("with the action taint. Waiting for the window 10:00-11:00, which opens at 2027-03-04T10:00:00Z, before it acts on reboot-required")
	w.wantQuiet()

	w.announce(noNotice(), noNotice())
	p := w.wantState(state.Pending)
	if marks.IsExcluded(w.node) || len(w.node.Spec.Taints) > 0 || p.Wants.Release == nil {
		t.Fatalf("back in pending: changes %v, wants %+v", p.Changes, p.Wants)
	}
	w.wantQuiet()

	w.now = p.WakeAt
	w.answer(0, 1)
	w.wantState(state.Draining)
}

func TestAGrantAdmitsOnlyTheCausesWhoseLimitsHaveRoom(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_MAX_NODES=1", "MAINTENANCE_ACTION=drain", "MAINTENANCE_SIGNALS=cloud-maintenance:taint", "MAINTENANCE_SETTLE=off")
	w.annotate(marks.MaintenanceRequest, "true")
	w.announce(noNotice(), notice(facts.Notice{}))
	w.answer(1, 1)
	claim := w.wantState(state.Excluded).Wants.Slot
	if claim == nil || !slices.Equal(limitsOf(claim), []state.Limits{{MaxNodes: 1}}) {
		t.Fatalf("the request goes on to claim %+v", claim)
	}
	w.answer(0, 0)
	if w.wantState(state.Draining).Wants.Slot != nil {
		t.Error("a slot is still claimed")
	}
}

func TestARequestStaysAdmittedWhenItsForceIsDropped(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_MAX_NODES=1")
	for _, value := range []string{"force", "true"} {
		w.annotate(marks.MaintenanceRequest, value)
		w.wantState(state.Settling)
	}
}

func TestAStrongerActionPassesTheWaitsAnew(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_MAX_NODES=1", "MAINTENANCE_SETTLE=off")
	w.request("a", "force")
	w.step()
	w.request("a", `{"action":"drain"}`)
	w.answer(1, 0)
	w.wantState(state.Excluded)
	w.wantMarks(true, false)
	w.wantMessage("before it acts on the request of a")
	w.answer(0, 0)
	w.wantState(state.Draining)
}

func TestTheFloorHoldsBackOnlyANodeThatServes(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*world)
		want   state.Phase
	}{
		"excluded by another": {func(w *world) { w.put(marks.Label(marks.Exclusion), new("")) }, state.Settling},
		"not Ready":           {func(w *world) { w.report(corev1.NodeReady, corev1.ConditionFalse) }, state.Settling},
		"cordoned":            {func(w *world) { w.put(marks.Cordon(), new("true")) }, state.Pending},
		"excluded by us": {func(w *world) {
			w.annotate(marks.MaintenanceRequest, "force")
			w.step()
			w.announce(noNotice(), notice(facts.Notice{}))
			w.step()
			w.annotate(marks.MaintenanceRequest, "false")
		}, state.Pending},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "MAINTENANCE_MIN_SERVING=2")
			tc.change(w)
			w.announce(noNotice(), notice(facts.Notice{}))
			w.wantState(tc.want)
		})
	}
}

func TestAnUnknownGroupAdmitsNothingThatCanWait(t *testing.T) {
	uninitialized := marks.Taint("node.cloudprovider.kubernetes.io/uninitialized", corev1.TaintEffectNoSchedule)
	inZone := func(w *world) { w.facts.Instance = facts.Of(facts.Instance{Zone: facts.Of("a")}) }
	lateCloud := func(w *world) { w.facts.Instance = facts.Fact[facts.Instance]{} }
	for name, tc := range map[string]struct {
		label, setting string
		hide, reveal   func(*world)
	}{
		"late metadata":    {marks.Zone, "COMPAT=", lateCloud, inZone},
		"failed metadata":  {marks.Zone, "COMPAT=", func(w *world) { w.facts.Instance = facts.Fail[facts.Instance](errors.New("no route")) }, inZone},
		"a standard label": {corev1.LabelTopologyZone, "COMPAT=topology", lateCloud, inZone},
		"the cloud's controller": {corev1.LabelTopologyZone, "COMPAT=", func(w *world) { w.put(uninitialized, new("true")) },
			func(w *world) { w.put(marks.Label(corev1.LabelTopologyZone), new("a")) }},
		"a rule that waits for a label": {"pool", "RULES_FILE=rules.yaml",
			func(w *world) { lateCloud(w); w.setRules("name: all, selector: nodemark.io/zone, labels: {pool: a}") }, inZone},
		"unread feature files": {"pool", "FEATURES_DIR=features", func(w *world) { w.facts.Features = facts.Fact[[]facts.FeatureFile]{} },
			func(w *world) { w.setFeatures(featureFile("f", facts.Feature{Key: "pool", Value: "a"})) }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "MAINTENANCE_GROUP_LABEL="+tc.label, tc.setting)
			tc.hide(w)
			w.announce(noNotice(), notice(facts.Notice{}))
			if claim := w.wantState(state.Pending).Wants.Slot; claim != nil {
				t.Fatalf("it claims %+v", claim)
			}
			w.wantMessage("Waiting for the label " + tc.label)

			tc.reveal(w)
			for range 2 { // the label lands first
				if claim := w.step().Wants.Slot; claim != nil && claim.Needs[0][0].Group != "a" {
					t.Fatalf("it claims %+v", claim)
				}
			}
			w.answer(0, 1)
			w.wantState(state.Settling)
		})
	}
}

func TestForceGoesOutOfAnUnknownGroup(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_GROUP_LABEL="+marks.Zone, "MAINTENANCE_MAX_NODES=1")
	w.facts.Instance = facts.Fact[facts.Instance]{}
	w.annotate(marks.MaintenanceRequest, "force")
	w.wantState(state.Settling)
}

func TestAStateLabelThatNodemarkHasNotWrittenCountsForNothing(t *testing.T) {
	for name, seen := range map[string]bool{"on a new Node": false, "on one with a record": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "MAINTENANCE_MAX_NODES=1")
			if seen {
				w.step()
			} else {
				w.put(w.cfg.MaintenanceTaint.ID, new(""))
			}
			w.put(marks.Label(marks.MaintenanceState), new("drained"))
			if state.Of(w.node).IsOut() {
				t.Error("others take it for out")
			}
			w.annotate(marks.MaintenanceRequest, "true")
			w.grant()
			w.annotate(marks.MaintenanceRequest, "false")
			w.wantState("")
			w.put(marks.Label(marks.MaintenanceState), new("drained"))
			w.wantState("")
		})
	}
}

func TestWhatCannotBeReadOfARequestChangesNothing(t *testing.T) {
	for key, typo := range map[string]string{marks.MaintenanceAction: "cordn", marks.MaintenanceUntil: "2027-03-04 10:00"} {
		w := newWorld(t, "MAINTENANCE_ACTION=drain", "MAINTENANCE_SETTLE=off")
		readable := func() {
			w.annotate(marks.MaintenanceRequest, "true")
			w.annotate(marks.MaintenanceAction, "cordon")
			w.annotate(marks.MaintenanceUntil, "2027-03-04T10:00:00Z")
		}
		readable()
		w.annotate(key, typo)
		if p := w.wantState(""); !slices.Contains(reasons(p.Problems), "InvalidAnnotation") {
			t.Errorf("%s: the problems are %v", key, p.Problems)
		}
		w.wantMessage(key + " cannot be read")

		readable()
		w.wantState(state.Excluded)
		w.annotate(key, typo)
		w.wantQuiet()
		w.now = w.now.Add(time.Hour)
		w.wantState("")
		w.wantState("")
	}
}
