package plan

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

func notice(n facts.Notice) facts.Notices { return facts.Of([]facts.Notice{n}) }

func (w *world) announce(preemption, maintenance facts.Notices) {
	w.facts.Notices = facts.Of(facts.CloudNotices{Preemption: preemption, Maintenance: maintenance, Rebalance: noNotice()})
}

// grant takes a node from a new cause through pending, and returns the limits that it asked under.
func (w *world) grant() []state.Limits {
	w.t.Helper()
	claim := w.wantState(state.Pending).Wants.Slot
	if claim == nil || len(w.node.Spec.Taints) > 0 || marks.IsExcluded(w.node) {
		w.t.Fatalf("a pending node has the claim %v, taints %v and labels %v", claim, w.node.Spec.Taints, w.node.Labels)
	}
	w.facts.Slot = facts.Of(facts.Slot{For: claim.ID(), Granted: true, Until: w.now.Add(time.Second)})
	w.wantState(state.Settling)
	w.facts.Slot = facts.Fact[facts.Slot]{}
	return limitsOf(claim)
}

func TestWhatEachCauseWaitsFor(t *testing.T) {
	annotation := func(key, value string) func(*world) { return func(w *world) { w.annotate(key, value) } }
	const flatcar, mco = "flatcar-linux-update.v1.flatcar-linux.net/", "machineconfiguration.openshift.io/"
	nothing, serving, both := state.Limits{}, state.Limits{MinServing: 1}, state.Limits{MaxNodes: 3, MinServing: 1}
	for name, tc := range map[string]struct {
		raise func(*world)
		want  state.Limits
	}{
		"force":      {annotation(marks.MaintenanceRequest, "force"), nothing},
		"true":       {annotation(marks.MaintenanceRequest, "true"), state.Limits{MaxNodes: 3}},
		"preemption": {func(w *world) { w.announce(notice(facts.Notice{At: w.now.Add(time.Hour)}), noNotice()) }, nothing},
		"deletion":   {func(w *world) { w.node.DeletionTimestamp = &metav1.Time{} }, nothing},
		"autoscaler": {func(w *world) {
			w.put(marks.Taint("ToBeDeletedByClusterAutoscaler", corev1.TaintEffectNoSchedule), new("1"))
		}, nothing},
		"cloud":      {func(w *world) { w.announce(noNotice(), notice(facts.Notice{})) }, serving},
		"kured":      {func(w *world) { w.put(marks.Cordon(), new("true")) }, serving},
		"flatcar":    {annotation(flatcar+"reboot-in-progress", "true"), serving},
		"mco":        {annotation(mco+"desiredDrain", "drain-rendered-2"), serving},
		"kubernikus": {annotation("kubernikus.cloud.sap/updateTimestamp", "2027-03-04T09:00:00Z"), serving},
		"reboot": {func(w *world) {
			w.facts.Signals = facts.Of(facts.HostSignals{RebootRequired: notice(facts.Notice{}), Shutdown: noNotice()})
		}, both},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "MAINTENANCE_SIGNALS=default,reboot-required", "MAINTENANCE_MAX_NODES=3")
			// None of these is a signal.
			w.annotate(flatcar+"reboot-in-progress", "false")
			w.annotate(flatcar+"reboot-needed", "true")
			w.annotate(mco+"desiredDrain", "uncordon-rendered-1")
			w.annotate("weave.works/kured-reboot-in-progress", "2027-03-04T09:00:00Z") // it still waits for its lock
			w.wantState("")

			if tc.raise(w); tc.want == nothing {
				w.wantState(state.Settling)
			} else if got := w.grant(); !slices.Equal(got, []state.Limits{tc.want}) {
				t.Errorf("got %v, want %v", got, tc.want)
			}
			w.wantQuiet()
		})
	}
}

func TestOurOwnCordonAndKarpentersTaintAreNoSignals(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SIGNALS=default,cordon", "MAINTENANCE_ACTION=cordon")
	w.put(marks.Taint("karpenter.sh/disrupted", corev1.TaintEffectNoSchedule), new(""))
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()
	w.annotate(marks.MaintenanceRequest, "false")
	if w.wantState(""); w.node.Labels[marks.ServicingSignal] != "" {
		t.Errorf("labels: %v", w.node.Labels)
	}
	w.put(marks.Cordon(), new("true"))
	w.wantState(state.Pending)
}

func TestAProviderEventFromAnnouncementToReboot(t *testing.T) {
	w := newWorld(t)
	at := w.now.Add(14 * 24 * time.Hour)
	w.announce(noNotice(), notice(facts.Notice{ID: "e1", At: at, Reboot: true}))
	p := w.wantState("")
	if w.node.Labels[marks.ServicingSignal] != "cloud-maintenance" || !p.WakeAt.Equal(at.Add(-10*time.Minute)) {
		t.Fatalf("weeks ahead: labels %v, wakes at %v", w.node.Labels, p.WakeAt)
	}
	w.now = p.WakeAt
	w.grant()

	// Neither a restart nor an unreachable service ends anything.
	listed := w.facts.Machine
	w.facts.Machine = facts.Machine{}
	w.wantQuiet()
	w.facts.Machine = listed
	w.facts.Notices = facts.Fail[facts.CloudNotices](errors.New("no route"))
	w.wantState(state.Settling)
	w.announce(noNotice(), notice(facts.Notice{ID: "later", At: at.Add(time.Hour), Partial: true}))
	if p := w.plan(); p.Node.Labels[marks.MaintenanceState] != string(state.Settling) {
		t.Errorf("an answer in part ends it: %v", p.Changes)
	}

	// Nor does some other reboot ahead of its time.
	w.facts.Machine = listed
	w.facts.BootID = facts.Of("boot-2")
	w.wantState(state.Settling)
	w.now = at
	w.wantState(state.Excluded)

	// Its own reboot does, although the event is still listed, and for good.
	w.facts.BootID = facts.Of("boot-3")
	if p := w.wantState(""); p.Wants.Release == nil || w.node.Labels[marks.ServicingSignal] != "" {
		t.Errorf("after the reboot: wants %+v, labels %v", p.Wants, w.node.Labels)
	}
	w.facts.BootID = facts.Fact[string]{}
	w.wantQuiet()
}

func TestOverlappingCausesHoldTheNodeWithTheStrongestAction(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SIGNALS=default,updater:cordon", "MAINTENANCE_SETTLE=off")
	w.annotate(marks.MaintenanceRequest, "true")
	w.annotate("machineconfiguration.openshift.io/desiredDrain", "drain-rendered-2")
	w.answer(0, 1)
	if w.wantState(state.Excluded); !w.node.Spec.Unschedulable {
		t.Error("the node is not cordoned")
	}
	w.annotate(marks.MaintenanceRequest, "false")
	w.wantState(state.Excluded)
	w.annotate(marks.MaintenanceRequest, "never")
	if w.wantState(""); w.node.Labels[marks.ServicingSignal] != "updater" {
		t.Errorf("labels: %v", w.node.Labels)
	}
}

func TestAGrantThatHasLapsedOrIsForAnotherClaimIsNotUsed(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_MAX_NODES=1")
	w.annotate(marks.MaintenanceRequest, "true")
	claim := w.step().Wants.Slot
	w.facts.Slot = facts.Of(facts.Slot{For: claim.ID(), Granted: true, Until: w.now})
	w.wantState(state.Pending)
	claim.Needs[0][0].Group = "another"
	w.facts.Slot = facts.Of(facts.Slot{For: claim.ID(), Granted: true, Until: w.now.Add(time.Second)})
	w.wantState(state.Pending)

	w.facts.Slot = facts.Of(facts.Slot{})
	w.step()
	if c := marks.Condition(w.node, marks.ConditionMaintenance); c.Status != corev1.ConditionFalse || !strings.Contains(c.Message, "at most 1 node may be in maintenance") {
		t.Errorf("the condition is %+v", c)
	}

	// A node that never left has nothing to recover from.
	w.report(corev1.NodeReady, corev1.ConditionFalse)
	w.annotate(marks.MaintenanceRequest, "false")
	if w.wantState("").Wants.Release == nil {
		t.Error("the claim is not released")
	}
}

func TestOnlyEnteringWaitsForTheWindow(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SIGNALS=firmware", "SERVICING_FILES=firmware=/run/x", "MAINTENANCE_WINDOW=10:00-11:00")
	w.facts.Signals = facts.Of(facts.HostSignals{Files: map[string]facts.Notices{"firmware": notice(facts.Notice{})}})
	p := w.wantState(state.Pending)
	if p.Wants.Slot != nil || p.WakeAt.UTC().Format(time.RFC3339) != "2027-03-04T10:00:00Z" {
		t.Fatalf("before the window: wants %+v, wakes at %v", p.Wants, p.WakeAt)
	}
	w.now = p.WakeAt
	w.grant()
	w.now = w.now.Add(5 * time.Hour)
	w.wantState(state.Excluded)
}

func TestADeadlineCutsSettlingShortForTheDrain(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SIGNALS=preemption:drain", "MAINTENANCE_SETTLE=5m")
	w.announce(notice(facts.Notice{At: w.now.Add(2 * time.Minute)}), noNotice())
	p := w.wantState(state.Settling)
	if p.WakeAt.Sub(w.now) != 30*time.Second || p.Wants.Drain != nil {
		t.Fatalf("wakes at %v, wants %+v", p.WakeAt, p.Wants)
	}
	w.now = p.WakeAt
	if w.wantState(state.Draining).Wants.Drain == nil {
		t.Fatal("no drain is wanted")
	}
	w.facts.Drain = facts.Of(facts.Drain{Done: true})
	w.wantState(state.Drained)
	w.facts.Drain = facts.Fact[facts.Drain]{}
	if w.wantState(state.Drained).Wants.Drain != nil {
		t.Error("a drained node is drained again")
	}
}

func TestOtherWaysForARebootEventToBeOver(t *testing.T) {
	w := newWorld(t)
	w.facts.BootTime = facts.Of(w.now.Add(-time.Minute))
	w.announce(noNotice(), notice(facts.Notice{ID: "first seen afterwards", At: w.now.Add(-time.Hour), Reboot: true}))
	w.wantState("")

	w.announce(noNotice(), notice(facts.Notice{ID: "ours to do", At: w.now.Add(time.Minute), Reboot: true, Early: true}))
	w.grant()
	w.facts.BootID = facts.Of("boot-2")
	w.wantState("")
}

func TestATypoOverNeverChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.announce(notice(facts.Notice{}), noNotice())
	for _, value := range []string{"never", "nevr"} {
		w.annotate(marks.MaintenanceRequest, value)
		w.wantState("")
	}
}

func TestTheWorkBehindAStepIsStillWantedUntilItLands(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_ACTION=drain", "MAINTENANCE_SETTLE=off", "READINESS_GATES=file:/x")
	w.facts.Probes = map[string]facts.Fact[facts.Probe]{"file:/x": facts.Of(facts.Probe{})}
	w.annotate(marks.MaintenanceRequest, "true")
	w.wantState(state.Draining)
	w.facts.Drain = facts.Of(facts.Drain{Done: true})
	if w.wantState(state.Drained).Wants.Drain == nil {
		t.Error("the drain's result would be forgotten")
	}
	w.annotate(marks.MaintenanceRequest, "false")
	if len(w.wantState("").Wants.Probes) == 0 {
		t.Error("the gate's result would be forgotten")
	}
}

func TestAClaimIsPursuedWhileTheSourcesAreStillOut(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_MAX_NODES=1")
	w.facts = facts.Facts{Started: w.now}
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()
	w.grant()
}

func TestAnAnnouncedEventIsActedOnThoughItsSourceHasFailedSince(t *testing.T) {
	w := newWorld(t)
	at := w.now.Add(72 * time.Hour)
	w.announce(noNotice(), facts.Fail[[]facts.Notice](facts.StaleError{Err: errors.New("no route"), Last: []facts.Notice{{ID: "e1", At: at}}}))
	w.wantState("")
	w.now = at.Add(-10 * time.Minute)
	w.grant()
	w.wantQuiet()
	w.announce(noNotice(), noNotice())
	w.wantState("")
}

func TestAWaiterWritesItsConditionOnce(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_MAX_NODES=1")
	w.step()
	w.annotate(marks.MaintenanceRequest, "true")
	if p := w.wantState(state.Pending); len(p.Conditions) > 0 {
		t.Errorf("before any answer it writes %v", p.Conditions)
	}
	asked := w.now
	if w.now = w.plan().WakeAt; w.now != asked.Add(3*time.Second) || len(w.plan().Conditions) != 1 {
		t.Errorf("with no answer, %s later it writes %v", w.now.Sub(asked), w.plan().Conditions)
	}
	w.now = asked
	w.report(marks.ConditionMaintenance, corev1.ConditionTrue)
	if p := w.plan(); len(p.Conditions) != 1 || p.Conditions[0].Status != corev1.ConditionFalse {
		t.Errorf("a condition that is wrongly True becomes %v", p.Conditions)
	}
	w.facts.Slot = facts.Of(facts.Slot{})
	w.step()
	if got := marks.Condition(w.node, marks.ConditionMaintenance).Message; !strings.HasSuffix(got, "Waiting for a slot: at most 1 node may be in maintenance") {
		t.Errorf("after the answer the condition says %q", got)
	}
	w.wantQuiet()
}
