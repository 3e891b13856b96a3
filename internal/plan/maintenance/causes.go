package maintenance

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/servicing"
	"github.com/nodemark/nodemark/internal/state"
)

// shortestNotice is assumed of a machine that is being taken away at a time not said.
const shortestNotice = 30 * time.Second

// cause is a state.Cause, with what it waits for.
type cause struct {
	state.Cause
	limits state.Limits
	// windowed is set if the cause also waits for the window.
	windowed bool
	deadline time.Time // when the machine goes down; zero if not known
	// awaited is set for a recorded cause whose source has yet to give its first answer.
	awaited bool
}

// findCauses reads the request and the signals, and labels the node with the first signal that is present at all.
func (r *run) findCauses() {
	if r.Request.Stands(r.Now) {
		r.causes = []cause{r.requestCause()}
		r.out.Wake(r.Now, r.Request.End())
	}
	in := servicing.Input{Machine: r.Machine, Node: r.Node, OwnCordon: r.Owned.Has(marks.Cordon()), GPUFault: report.Faults(r.GPUFaults)}
	label := marks.Mark{ID: marks.Label(marks.ServicingSignal), Source: marks.SourceServicing}
	r.out.State.Reboots = map[string]string{}
	for _, s := range r.Config.Signals() {
		reading := s.Read(in)
		notices := r.trackReboots(s, reading)
		if len(notices) > 0 || reading.Unknown() && s.Name == r.Owned[label.ID].Value {
			label.Value = cmp.Or(label.Value, s.Name)
		}
		if _, starts := r.Config.ActionFor(s); starts {
			r.addSignal(s, reading, notices)
		}
	}
	if label.Value != "" {
		r.out.Marks = append(r.out.Marks, label)
	}
}

func (r *run) awaitsSignal() bool {
	return slices.ContainsFunc(r.causes, func(c cause) bool { return c.awaited })
}

func (in Input) requestCause() cause {
	c := cause{Cause: state.Cause{Name: in.Request.Cause, Action: cmp.Or(in.Request.Action, in.Config.MaintenanceAction)}}
	if c.Name != servicing.Force {
		c.limits = state.Limits{MaxNodes: int(in.Config.MaintenanceMaxNodes), MinServing: int(in.Config.MaintenanceMinServing)}
	}
	return c
}

// addSignal makes a signal a cause if one of its notices is due, or if it was one and cannot be told to be over.
func (r *run) addSignal(s servicing.Signal, reading facts.Notices, notices []facts.Notice) {
	c, incomplete := r.signalCause(s), reading.Unknown()
	for _, n := range notices {
		incomplete = incomplete || n.Partial
		if due := r.dueAt(s, n); r.Now.Before(due) {
			r.out.Wake(r.Now, due)
		} else {
			c.Notices, c.deadline = append(c.Notices, n), stage.Earlier(c.deadline, r.deadline(s, n))
		}
	}
	switch {
	case len(c.Notices) > 0:
		c.Unconfirmed = reading.Unknown()
	case incomplete && r.wasCause(s):
		c.Unconfirmed, c.awaited = true, reading.State() == facts.Pending
	default:
		return
	}
	r.causes = append(r.causes, c)
}

func (in Input) signalCause(s servicing.Signal) cause {
	c := cause{Cause: state.Cause{Name: s.Name}}
	c.Action, _ = in.Config.ActionFor(s)
	if s.Urgency != servicing.Now {
		// On its own the agent never takes out the last node that serves.
		c.limits.MinServing = max(1, int(in.Config.MaintenanceMinServing))
	}
	if s.Urgency == servicing.Convenient {
		c.limits.MaxNodes, c.windowed = int(in.Config.MaintenanceMaxNodes), true
	}
	return c
}

// dueAt returns from when a notice is acted on. Zero is at once.
func (in Input) dueAt(s servicing.Signal, n facts.Notice) time.Time {
	if s.Urgency == servicing.Now || n.At.IsZero() {
		return time.Time{}
	}
	return n.At.Add(-in.Config.MaintenanceLead)
}

// deadline returns when a notice takes the machine down. Zero is not known.
func (in Input) deadline(s servicing.Signal, n facts.Notice) time.Time {
	if s.Urgency != servicing.Now || !n.At.IsZero() {
		return n.At
	}
	if excluded := in.Earlier.Maintenance.ExcludedAt; !excluded.IsZero() {
		return excluded.Add(shortestNotice)
	}
	return state.Timestamp(in.Now).Add(shortestNotice)
}

func (in Input) wasCause(s servicing.Signal) bool {
	return slices.Contains(in.Earlier.Maintenance.Causes, s.Name)
}
