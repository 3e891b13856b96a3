package report

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// ReadyCondition says whether a node is ready, for the reason that the plan has given.
// It never says so while one of the startup taints is still there, as after a refusal.
func ReadyCondition(n state.Node, reason string, startupTaints []string) corev1.NodeCondition {
	var left []string
	for _, t := range n.Spec.Taints {
		if slices.Contains(startupTaints, t.Key) {
			left = append(left, t.ToString())
		}
	}
	c := corev1.NodeCondition{Type: marks.ConditionReady, Status: corev1.ConditionFalse, Reason: reason}
	switch {
	case len(n.Record.Blockers) > 0:
		c.Message = "Waiting for " + NotReady(n.Record)
	case len(left) > 0:
		c.Reason, c.Message = state.ReasonTaintRemains, withFaults("Could not remove "+strings.Join(left, ", ")+"; the Node's events say why", n.Record)
	default:
		c.Status, c.Reason, c.Message = corev1.ConditionTrue, state.ReasonReady, withFaults("Every source has been asked and every gate passes", n.Record)
	}
	return c
}

// NotReady completes the sentence "It waits for" of a node that has blockers of its readiness.
func NotReady(r state.Record) string { return withFaults(Blockers(r.Blockers), r) }

// withFaults adds the GPU faults to a message, unless the gate gpu gives them already.
func withFaults(message string, r state.Record) string {
	told := slices.ContainsFunc(r.Blockers, func(b state.Blocker) bool { return b.Kind == state.OnGate && b.Object == gate.GPU })
	if faults := r.GPUFaults(); len(faults) > 0 && !told {
		return message + ". " + Faults(faults)
	}
	return message
}

// StartupTaintChanges tells of the startup taints that come and go. lifted holds
// the keys of those whose gates pass, and closed the gates of the node that do not.
func StartupTaintChanges(changes []marks.Change, lifted []string, closed []state.Blocker) (events []Event) {
	for _, c := range changes {
		switch {
		case c.Source != marks.SourceStartup:
		case c.To != nil:
			events = append(events, warning("StartupTaintAdded", "Added %s. Waiting for %s", c.Spell(*c.To), Blockers(closed)))
		case !slices.Contains(lifted, c.Key):
			events = append(events, normal("StartupTaintRemoved", "Removed %s, which is no longer a startup taint of this node", c.Spell(*c.From)))
		case len(closed) > 0:
			events = append(events, normal("StartupTaintRemoved", "Its gates pass: removed %s", c.Spell(*c.From)))
		default:
			events = append(events, normal("StartupTaintRemoved", "The node is ready: removed %s", c.Spell(*c.From)))
		}
	}
	return events
}

// GateBroken tells of a gate that only a person can open.
func GateBroken(b state.Blocker) Event {
	return warning("GateBroken", "The gate %s cannot open: %s", b.Object, b.Detail)
}

// NotReadyForLong tells of a startup taint whose gates have been closed for long.
func NotReadyForLong(key string, since time.Time, closed []state.Blocker) Event {
	return warning("NotReadyForLong", "The taint %s stays, because since %s the node has been waiting for %s", key, timeText(since), Blockers(closed))
}
