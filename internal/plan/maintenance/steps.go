package maintenance

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// step is one part of going out.
type step struct {
	// action is the weakest that takes the step.
	action config.Action
	// take asks for what the step needs, and returns what it still waits for.
	take func(*run) *state.Blocker
	// waiting is the phase while it does, and done the one after it.
	waiting, done state.Phase
}

// steps is the table of a maintenance. An action is how far down it goes.
func steps() []step {
	return []step{
		{config.ActionTaint, (*run).admit, state.Pending, state.Settling},
		{config.ActionTaint, (*run).exclude, state.Settling, state.Excluded},
		{config.ActionDrain, (*run).drain, state.Draining, state.Drained},
	}
}

// enter starts a maintenance, or carries one on, up to the first step that has to wait.
func (r *run) enter() {
	m := &r.next
	if *m = r.Earlier.Maintenance; m.Phase == state.InService {
		m.Since = state.Timestamp(r.Now)
	}
	m.Causes, m.Answered, m.Action = nil, nil, config.ActionTaint
	for _, c := range r.causes {
		if m.Causes = append(m.Causes, c.Name); c.Action.Includes(m.Action) {
			m.Action = c.Action
		}
		if state.IsRequest(c.Name) && r.Request.ID != "" {
			m.Answered = append(m.Answered, r.Request.ID)
		}
		r.out.Causes = append(r.out.Causes, c.Cause)
	}
	for _, s := range steps() {
		if !m.Action.Includes(s.action) {
			return
		}
		if blocker := s.take(r); blocker != nil {
			m.Phase, r.out.Blockers = s.waiting, []state.Blocker{*blocker}
			return
		}
		m.Phase = s.done
	}
}

// exclude closes the node to new pods and traffic, and waits until the load balancers have had their time.
func (r *run) exclude() *state.Blocker {
	m := &r.next
	boot, _ := r.Machine.BootID.Get()
	m.BootID = cmp.Or(m.BootID, boot, r.Node.Status.NodeInfo.BootID)
	if r.Config.MaintenanceTaint.Key != "" {
		r.want(r.Config.MaintenanceTaint)
	}
	r.cordon()
	if !r.Config.MaintenanceExcludeLB {
		m.ExcludedAt = time.Time{}
		return nil
	}
	if r.want(exclusion()); !r.willBeSet(exclusion()) {
		m.ExcludedAt = time.Time{}
		return &state.Blocker{Kind: state.OnLabel, Object: marks.Exclusion}
	}
	return r.settle()
}

// cordon cordons the node once. Whoever uncordons it afterwards has the last word.
func (r *run) cordon() {
	switch m := &r.next; {
	case !m.Action.Includes(config.ActionCordon):
		m.Cordoned = false
	case !m.Cordoned || r.Node.Spec.Unschedulable:
		cordon := marks.Mark{ID: marks.Cordon(), Value: "true", Mode: marks.Flag}
		r.want(cordon)
		m.Cordoned = r.willBeSet(cordon)
	}
}

func (r *run) settle() *state.Blocker {
	m := &r.next
	if !m.ExcludedAt.IsZero() && slices.Contains([]state.Phase{state.Excluded, state.Draining, state.Drained}, r.Earlier.Maintenance.Phase) {
		return nil
	}
	if m.ExcludedAt.IsZero() || m.ExcludedAt.After(r.Now) {
		m.ExcludedAt = state.Timestamp(r.Now)
	}
	span := r.Config.MaintenanceSettle
	for _, c := range r.causes {
		if m.Action.Includes(config.ActionDrain) && !c.deadline.IsZero() {
			span = min(span, c.deadline.Sub(m.ExcludedAt)/4) // three quarters are for the pods
		}
	}
	if until := m.ExcludedAt.Add(span); r.Now.Before(until) {
		r.out.Wake(r.Now, until)
		r.unsure = r.awaitsSignal() // its deadline may shorten the wait
		return &state.Blocker{Kind: state.OnLoadBalancers, Until: until}
	}
	return nil
}

// willBeSet reports whether a Flag mark that is wanted will be on after this plan.
func (in Input) willBeSet(flag marks.Mark) bool {
	return marks.IsSet(flag.On(in.Node)) ||
		in.Backoff.Allows(marks.Change{ID: flag.ID, To: &flag.Value, Source: marks.SourceMaintenance, Repair: in.Owned.Has(flag.ID)})
}

func exclusion() marks.Mark {
	return marks.Mark{ID: marks.Label(marks.Exclusion), Value: "true", Mode: marks.Flag}
}
