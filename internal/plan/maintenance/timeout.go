package maintenance

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/state"
)

// longDrain is when a drain with no timeout is overdue.
const longDrain = time.Hour

// drainDue returns when a drain that began at that time is overdue.
func (in Input) drainDue(began time.Time) time.Time {
	return began.Add(cmp.Or(in.Policy.DrainTimeout, longDrain))
}

// timeDrain keeps the time of a drain, and marks its blockers once it is overdue.
func (r *run) timeDrain() {
	m := &r.next
	if m.Phase != state.Draining {
		m.DrainSince = time.Time{}
		return
	}
	if m.DrainSince.IsZero() || m.DrainSince.After(r.Now) {
		m.DrainSince = state.Timestamp(r.Now)
	}
	due := r.drainDue(m.DrainSince)
	r.out.Wake(r.Now, due)
	r.out.DrainOverdue = !r.Now.Before(due)
}

// abortDrain sends the causes of a drain that has timed out back to wait, for as long again.
// A drain goes on for a cause that cannot wait.
func (r *run) abortDrain() {
	was, timeout := r.Earlier.Maintenance, r.Policy.DrainTimeout
	progress, _ := r.Drain.Get()
	if r.Policy.DrainOnTimeout != config.TimeoutAbort || timeout == 0 || was.Phase != state.Draining ||
		was.DrainSince.IsZero() || r.Now.Before(r.drainDue(was.DrainSince)) || progress.Done {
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
