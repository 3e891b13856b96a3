package maintenance

import (
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/state"
)

// timeDrain keeps the time of a drain, and notes when it is overdue.
func (r *run) timeDrain() {
	m := &r.next
	if m.Phase != state.Draining {
		m.DrainSince = time.Time{}
		return
	}
	if m.DrainSince.IsZero() || m.DrainSince.After(r.Now) {
		m.DrainSince = state.Timestamp(r.Now)
	}
	due := r.Policy.DrainDue(m.DrainSince)
	r.out.Wake(r.Now, due)
	r.out.DrainOverdue = !r.Now.Before(due)
}

// abortDrain sends the causes of a drain that has timed out back to wait, for as long again.
// A drain goes on for a cause that cannot wait.
func (r *run) abortDrain() {
	was, timeout := r.Earlier.Maintenance, r.Policy.DrainTimeout
	progress, _ := r.Drain.Get()
	if r.Policy.DrainOnTimeout != config.TimeoutAbort || timeout == 0 || was.Phase != state.Draining ||
		was.DrainSince.IsZero() || r.Now.Before(r.Policy.DrainDue(was.DrainSince)) || progress.Done {
		return
	}
	drains := func(c cause) bool { return c.IsAdmitted() && c.Action.Includes(config.ActionDrain) }
	if slices.ContainsFunc(r.causes, func(c cause) bool { return drains(c) && !c.maxNodes }) {
		return
	}
	for i, c := range r.causes {
		if drains(c) {
			c.Admitted, c.RetryAt, c.Aborted = time.Time{}, state.Timestamp(r.Now).Add(timeout), true
			r.causes[i], r.out.Aborted = c, true
		}
	}
}
