package readiness

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan/gates"
	"github.com/nodemark/nodemark/internal/plan/rules"
	"github.com/nodemark/nodemark/internal/state"
)

// decideTaint lifts, keeps or adds one startup taint, and reports whether the Node will have it.
func (out *Output) decideTaint(in Input, t rules.StartupTaint) (held bool) {
	held = marks.HasTaint(in.Node, t.Key)
	own := marks.Mark{ID: marks.Taint(t.Key, corev1.TaintEffectNoSchedule), Source: marks.SourceStartup}
	// A taint that we added is recorded, so that it goes when its rule does.
	ours := in.Owned.Has(own.ID) && own.On(in.Node) != nil

	if closed, checked := in.Gates.Taints[t.Key]; checked && (held || in.addsTaints()) {
		out.Wants.Probe(t.Gates)
		out.Closed = out.Closed.With(closed)
		if len(closed) == 0 && len(in.Pending) == 0 {
			out.Lift = append(out.Lift, t.Key)
			return false
		}
		if !held {
			// After a reboot a gate is closed until it is known to be open, so there is no grace.
			if in.Config.ReadinessMode == config.ModeBoot {
				held = len(closed) > 0
			} else {
				held = out.runGrace(in, t.Key, closed)
			}
			ours = held
		}
		if held {
			out.timeHold(in, t.Key, closed)
		}
	} else if since, wasClosed := in.Earlier.ClosedSince[t.Key]; t.Frozen && wasClosed && (held || len(in.Pending) > 0) {
		out.State.ClosedSince[t.Key] = since
	}
	if ours {
		out.Marks = append(out.Marks, own)
	}
	return held
}

// addsTaints reports whether the mode would put a taint back now.
func (in Input) addsTaints() bool {
	return in.Config.ReadinessMode == config.ModeContinuous || in.Config.ReadinessMode == config.ModeBoot && in.Gates.Rebooted
}

// runGrace times the grace of a taint that may come back, and reports whether that is over.
func (out *Output) runGrace(in Input, key string, closed gates.Closed) (over bool) {
	since, wasClosed := in.closedSince(key)
	switch {
	case in.Unjudged && closed.Suspect(): // a node that has never been found ready gets no grace
		return true
	case closed.Failing():
		end := since.Add(in.Config.ReadinessGrace)
		out.State.ClosedSince[key] = since
		out.Wake(in.Now, end)
		return !in.Now.Before(end)
	case wasClosed && closed.Awaited() > 0: // a restart does not start the grace anew
		out.State.ClosedSince[key] = since
	}
	return false
}

// timeHold keeps the time for a taint that stays, and notes when that grows long.
func (out *Output) timeHold(in Input, key string, closed gates.Closed) {
	since, wasClosed := in.closedSince(key)
	// Until a gate has answered, as after a restart, there is no news.
	if len(closed) == 0 || !wasClosed && closed.Awaited() == len(closed) {
		return
	}
	out.State.ClosedSince[key] = since
	if after := in.Config.ReadinessWarnAfter; after > 0 {
		if out.Wake(in.Now, since.Add(after)); !in.Now.Before(since.Add(after)) && closed.Awaited() == 0 {
			out.Overdue = append(out.Overdue, key)
		}
	}
}

// closedSince returns since when a taint's gates have been closed, if they are closed now.
func (in Input) closedSince(key string) (since time.Time, wasClosed bool) {
	if since, wasClosed = in.Earlier.ClosedSince[key]; !wasClosed || since.After(in.Now) {
		since = state.Timestamp(in.Now)
	}
	return since, wasClosed
}
