package plan

import (
	"testing"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// writer is an agent with settings and a history of its own.
type writer struct {
	settings []string
	history  facts.History
	writes   int
}

func newWriter(settings ...string) *writer {
	return &writer{settings: settings, history: facts.History{Writes: map[string]facts.Streak{}}}
}

// pass takes a step, and notes it as the agent does.
func (a *writer) pass(w *world) Plan {
	w.configure(a.settings...)
	w.facts.History = a.history
	h, before := &a.history, w.node.Annotations[marks.Owned]
	p := w.step()
	written := p.ConditionWrites()
	for _, c := range p.Changes {
		written[c.ID.String()] = c.To
	}
	for name, value := range written {
		h.Writes[name] = h.Writes[name].Add(value, w.now)
	}
	if p.Overwrites != nil {
		h.Overwrites = h.Overwrites.Add(p.Overwrites, w.now)
	}
	if record := w.node.Annotations[marks.Owned]; len(p.Changes) > 0 || record != before {
		h.Record = record
		a.writes++
	}
	if len(p.Conditions) > 0 {
		a.writes++
	}
	return p
}

// fight gives the rival and then the agent a turn every second, for ten minutes.
func (a *writer) fight(w *world, rival func()) {
	w.t.Helper()
	for range 600 {
		w.now = w.now.Add(time.Second)
		rival()
		a.pass(w)
	}
	if a.writes < 4 || a.writes > 40 {
		w.t.Errorf("%d writes in a fight of ten minutes", a.writes)
	}
}

func TestTwoAgentsWithDifferentSettingsBackOff(t *testing.T) {
	for name, tc := range map[string]struct{ ours, theirs string }{
		"a label":         {"LABELS=example.com/a=1", "LABELS="},
		"a label's value": {"LABELS=example.com/a=1", "LABELS=example.com/a=2"},
		"the taint":       {"MAINTENANCE_TAINT=example.com/a:NoSchedule", "MAINTENANCE_TAINT=example.com/b:NoSchedule"},
		"the exclusion":   {"MAINTENANCE_EXCLUDE_LB=true", "MAINTENANCE_EXCLUDE_LB=false"},
		"the action":      {"MAINTENANCE_ACTION=drain", "MAINTENANCE_ACTION=taint"},
		"a gate":          {"READINESS_GATES=condition:A", "READINESS_GATES=condition:B"},
	} {
		t.Run(name, func(t *testing.T) {
			w, ours, theirs := newWorld(t), newWriter(tc.ours), newWriter(tc.theirs)
			w.put(notReady(), new(""))
			w.annotate(marks.MaintenanceRequest, "force")
			ours.fight(w, func() { theirs.pass(w) })

			w.annotate(marks.MaintenanceRequest, "never")
			if ours.pass(w); state.Of(w.node).IsOut() {
				t.Error("a new request waits for the pause")
			}
		})
	}
}

func TestAFightOverTheRecordAndTheConditionsBacksOff(t *testing.T) {
	w, agent := newWorld(t), newWriter()
	agent.fight(w, func() {
		w.annotate(marks.Owned, "theirs")
		w.report(marks.ConditionReady, "Unknown")
	})
	if w.now = agent.pass(w).WakeAt; agent.pass(w).Overwrites == nil {
		t.Error("after the pause it writes nothing")
	}

	w.annotate(marks.Owned, "theirs")
	w.facts.MemoryGiB = facts.Of(32)
	if agent.pass(w); w.node.Labels[marks.MemoryGiB] != "32" {
		t.Error("a new fact waits for the pause")
	}
}

func TestNoWorkIsWantedOfAPatchThatHasToWait(t *testing.T) {
	w, agent := newWorld(t), newWriter("MAINTENANCE_ACTION=drain", "MAINTENANCE_SETTLE=off")
	w.annotate(marks.MaintenanceRequest, "force")
	untouched := w.node.DeepCopy()
	agent.fight(w, func() { w.node = untouched.DeepCopy() })
	w.node = untouched
	if p := agent.pass(w); len(p.Changes) > 0 || p.Wants.Drain != nil {
		t.Errorf("the plan makes %v, and wants the drain %v", p.Changes, p.Wants.Drain)
	}
}
