package plan

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

func TestStartGatesComeBeforeTheBudgetsAndHoldOnlyWhatCanWait(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_START_GATES="+fileGate, "MAINTENANCE_MAX_NODES=1", "MAINTENANCE_SETTLE=off")
	w.request("a", `{"action":"cordon"}`)
	if p := w.wantState(state.Pending); p.Wants.Slot != nil || len(p.Wants.Probes) != 1 {
		t.Fatalf("before the gate has answered it wants %+v", p.Wants)
	}
	w.fileSays("")
	w.answer(0, 0)
	w.fileSays("missing")
	if p := w.wantState(state.Pending); p.Wants.Release == nil {
		t.Error("it keeps its slot behind a closed gate")
	}
	w.wantMessage("Waiting for gate " + fileGate + " (missing)")

	w.announce(noNotice(), notice(facts.Notice{}))
	w.answer(0, 1)
	w.wantState(state.Excluded)
	w.wantMarks(true, false)
	w.fileSays("")
	w.answer(0, 1)
	w.step()
	w.fileSays("missing")
	w.step()
	w.wantMarks(true, true)
}

func TestDrainGatesHoldADrainUntilItHasBegunOrHasADeadline(t *testing.T) {
	for name, release := range map[string]func(*world){
		"the gate opens": func(w *world) { w.fileSays("") },
		"a deadline": func(w *world) {
			w.announce(noNotice(), notice(facts.Notice{At: w.now.Add(time.Minute)}))
			w.answer(0, 1)
		},
		"a spot notice": func(w *world) { w.announce(notice(facts.Notice{}), noNotice()) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "MAINTENANCE_DRAIN_GATES="+fileGate, "MAINTENANCE_SETTLE=off")
			w.fileSays("busy")
			w.request("a", `{"action":"drain","force":true}`)
			if p := w.wantState(state.Excluded); p.Wants.Drain != nil || len(p.Wants.Probes) != 1 {
				t.Fatalf("it wants %+v", p.Wants)
			}
			w.wantMessage("Waiting for gate " + fileGate + " (busy)")
			release(w)
			w.wantState(state.Draining)
			w.fileSays("busy")
			w.wantState(state.Draining)
		})
	}
}

func TestThePendingTaintIsOnOnlyWhileTheNodeWaits(t *testing.T) {
	taint := marks.Taint("nodemark.io/pending", corev1.TaintEffectPreferNoSchedule)
	w := newWorld(t, "MAINTENANCE_PENDING_TAINT=nodemark.io/pending:PreferNoSchedule", "MAINTENANCE_MAX_NODES=1")
	for i, step := range []struct {
		change func()
		on     bool
	}{
		{func() { w.request("a", "true") }, true},
		{func() { delete(w.node.Annotations, marks.Owned) }, true},
		{func() { w.request("a", "") }, false},
		{func() { w.request("a", "true") }, true},
		{func() { w.answer(0, 0) }, false},
	} {
		step.change()
		if w.step(); (taint.On(w.node) != nil) != step.on {
			t.Errorf("after step %d the taints are %v", i, w.node.Spec.Taints)
		}
	}
}

func TestADrainIsOverdueAtItsTimeoutOrAfterAnHour(t *testing.T) {
	for timeout, want := range map[string]time.Duration{"off": time.Hour, "12h": 12 * time.Hour} {
		w := newWorld(t, "DRAIN_TIMEOUT="+timeout, "MAINTENANCE_SETTLE=off")
		w.request("a", `{"action":"drain"}`)
		p := w.wantState(state.Draining)
		if p.DrainOverdue || p.WakeAt.Sub(w.now) != want {
			t.Errorf("with the timeout %s it looks again after %v", timeout, p.WakeAt.Sub(w.now))
		}
		w.now = p.WakeAt
		if p = w.wantState(state.Draining); !p.DrainOverdue || p.Wants.Drain == nil || !slices.Contains(reasons(p.Problems), "DrainOverdue") {
			t.Errorf("at the timeout %s the problems are %v", timeout, p.Problems)
		}
	}
}

func TestAnAbortedDrainGivesNodeAndSlotBackAndIsTriedAgain(t *testing.T) {
	w := newWorld(t, "DRAIN_TIMEOUT=1h", "DRAIN_ON_TIMEOUT=abort", "MAINTENANCE_MAX_NODES=1", "MAINTENANCE_SETTLE=off")
	abort := func() Plan {
		w.answer(0, 0)
		w.now = w.wantState(state.Draining).WakeAt
		p := w.wantState(state.Pending)
		if w.wantMarks(false, false); p.Wants.Release == nil || p.Wants.Slot != nil || !slices.Contains(reasons(p.Events), "DrainAborted") {
			t.Fatalf("it wants %+v, with the events %v", p.Wants, p.Events)
		}
		w.wantQuiet()
		return p
	}
	w.request("a", `{"action":"drain","id":"1"}`)
	p := abort()
	w.wantMessage("the next try, at 2027-03-04T11:00:00Z")
	w.now = p.WakeAt
	abort()
	if r := w.record(); r.History.AbortsBefore(r.Maintenance) != 2 || r.History.AbortsBefore(state.Maintenance{}) != 0 {
		t.Errorf("two aborts count only while the node tries again: %+v", r.Servicing)
	}
	w.request("a", `{"action":"drain","id":"2"}`)
	abort()
	if history := w.record().History; len(history) != 3 || !history[2].Aborted || history[2].Reached != state.Draining {
		t.Errorf("the history is %+v", history)
	}

	w.request("b", `{"action":"drain","force":true}`)
	w.now = w.wantState(state.Draining).WakeAt.Add(time.Hour)
	if !w.wantState(state.Draining).DrainOverdue {
		t.Error("a forced drain is not overdue")
	}
}
