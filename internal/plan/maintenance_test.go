package plan

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

func TestTheValuesOfTheAnnotation(t *testing.T) {
	// For each value: the state that follows in service, and in maintenance.
	for values, want := range map[string][2]state.Phase{
		"true,YES, on ,1,Force":   {state.Settling, state.Settling},
		"false,No,off,0,,NEVER":   {"", ""},
		"maybe,t,enabled,true ok": {"", state.Settling},
	} {
		for value := range strings.SplitSeq(values, ",") {
			for i, before := range []string{"false", "true"} {
				w := newWorld(t)
				w.annotate(marks.MaintenanceRequest, before)
				w.step()
				w.annotate(marks.MaintenanceRequest, value)
				warned := slices.Contains(reasons(w.wantState(want[i]).Problems), "InvalidAnnotation")
				if warned != (want[0] != want[1]) {
					t.Errorf("%q: warned is %t", value, warned)
				}
			}
		}
	}
}

func TestSettlingEndsOnTimeAndForGood(t *testing.T) {
	w := newWorld(t)
	w.annotate(marks.MaintenanceRequest, "true")
	if p := w.wantState(state.Settling); p.WakeAt != w.now.Add(30*time.Second) {
		t.Errorf("wakes at %v", p.WakeAt)
	}
	w.now = w.now.Add(29 * time.Second)
	w.wantQuiet()
	w.now = w.now.Add(time.Second)
	w.wantState(state.Excluded)
	w.now = w.now.Add(-time.Hour)
	w.wantQuiet()
}

func TestAClockSetBackDoesNotStretchSettling(t *testing.T) {
	w := newWorld(t)
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()
	w.now = w.now.Add(-24 * time.Hour)
	w.step()
	w.now = w.now.Add(30 * time.Second)
	w.wantState(state.Excluded)
}

func TestThereIsNoSettlingWithoutAnExclusion(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_EXCLUDE_LB=false")
	w.annotate(marks.MaintenanceRequest, "true")
	if w.wantState(state.Excluded); marks.IsExcluded(w.node) {
		t.Error("the node is excluded")
	}
}

func TestARecoveringNodeGoesBackWithoutSettlingAgain(t *testing.T) {
	w := newWorld(t)
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()
	w.now = w.now.Add(time.Minute)
	w.annotate(marks.MaintenanceRequest, "false")
	w.report(corev1.NodeReady, corev1.ConditionUnknown)
	w.wantState(state.Recovering)
	w.annotate(marks.MaintenanceRequest, "true")
	w.wantState(state.Excluded)
}

func TestExpiry(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SETTLE=off")
	w.annotate(marks.MaintenanceRequest, "true")
	w.annotate(marks.MaintenanceUntil, "2027-03-04T11:00:00+01:00")
	if w.now = w.wantState(state.Excluded).WakeAt; w.now.UTC().Format(time.RFC3339) != "2027-03-04T10:00:00Z" {
		t.Errorf("wakes at %v", w.now)
	}
	w.wantState("")
	if got := marks.Condition(w.node, marks.ConditionMaintenance).Reason; got != "Lapsed" {
		t.Errorf("the reason is %s", got)
	}
}

func TestAReasonIsMadeFitToShow(t *testing.T) {
	w := newWorld(t)
	w.annotate(marks.MaintenanceRequest, "true")
	w.annotate(marks.MaintenanceReason, "disk\x1b[2J\r\n100%s"+strings.Repeat("!", 5000))
	if got := w.step().Events[0].Message; !strings.Contains(got, "(disk [2J 100%s!") || len(got) > 1024 {
		t.Errorf("got %q", got)
	}
}

func TestALostRecordDoesNotStrandTheTaint(t *testing.T) {
	w := newWorld(t)
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()
	w.node.Annotations = nil
	p := w.wantState("")
	if len(w.node.Spec.Taints) > 0 || !marks.IsExcluded(w.node) || !slices.Contains(reasons(p.Events), "RecordLost") {
		t.Errorf("taints %v, labels %v, events %v", w.node.Spec.Taints, w.node.Labels, p.Events)
	}
}

func TestRepairsBackOffButTogglesDoNot(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SETTLE=off")
	taint := w.cfg.MaintenanceTaint.ID
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()

	var pauses []time.Duration
	w.put(taint, nil)
	for _, count := range []int{3, 4, 5, 1000} {
		w.facts.Writes = map[string]facts.Streak{taint.String(): {To: new(""), Count: count, Last: w.now}}
		if p := w.plan(); taint.On(p.Node) == nil {
			pauses = append(pauses, p.WakeAt.Sub(w.now))
		}
	}
	if want := []time.Duration{500 * time.Millisecond, time.Second, 5 * time.Minute}; !slices.Equal(pauses, want) {
		t.Errorf("pauses %v, want %v", pauses, want)
	}

	w.annotate(marks.MaintenanceRequest, "false")
	w.wantState("")
	w.annotate(marks.MaintenanceRequest, "true")
	if w.wantState(state.Excluded); taint.On(w.node) == nil {
		t.Error("the new maintenance has no taint")
	}
}

func TestEachNewRequestGetsADrainOfItsOwn(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SIGNALS=preemption:drain", "MAINTENANCE_SETTLE=off")
	w.announce(notice(facts.Notice{}), noNotice())
	last := w.wantState(state.Draining).Wants.Drain.ID()
	w.facts.Drain = facts.Of(facts.Drain{Done: true})
	w.wantState(state.Drained)

	for _, change := range [][2]string{{marks.MaintenanceRequest, "true"}, {marks.MaintenanceReason, "asked again"}} {
		w.annotate(change[0], change[1])
		order := w.wantState(state.Draining).Wants.Drain.ID()
		if order == last || order == "" {
			t.Errorf("after %v the order is %q", change, order)
		}
		if last = w.wantState(state.Drained).Wants.Drain.ID(); last != order {
			t.Errorf("the order %q became %q", order, last)
		}
		w.wantQuiet()
	}
	w.annotate(marks.MaintenanceRequest, "false")
	w.wantState(state.Drained)
}
