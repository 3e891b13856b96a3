package report

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// MaintenanceCondition gives the causes of a maintenance and what it waits for, or why there is none.
func MaintenanceCondition(m state.Maintenance, requests state.Requests, now time.Time) corev1.NodeCondition {
	c := corev1.NodeCondition{Type: marks.ConditionMaintenance, Status: corev1.ConditionFalse, Reason: m.Phase.Reason()}
	if m.Phase.IsOut() {
		c.Status = corev1.ConditionTrue
	}
	lapsed := slices.IndexFunc(requests, func(r state.Request) bool { return r.Lapsed(now) })
	done := slices.IndexFunc(requests, func(r state.Request) bool { return r.Done != nil })
	unreadable := slices.IndexFunc(requests, func(r state.Request) bool { return len(r.Unreadable) > 0 })
	causes := m.Causes
	if m.Phase.IsOut() {
		causes = causes.Admitted() // the blockers name the others
	}
	switch {
	case len(causes) > 0:
		var texts []string
		for _, one := range causes {
			texts = append(texts, cause(one))
		}
		c.Message = "Because of " + strings.Join(texts, " and ") + ", with the action " + string(m.Action)
	case len(m.Causes) > 0:
		c.Message = "No cause holds the node out any more"
	case m.Phase != state.InService:
		c.Message = "No cause for maintenance is left"
	case requests.Never():
		c.Reason, c.Message = state.ReasonNever, "Not in maintenance: the annotation "+marks.MaintenanceRequest+" is never"
	case done >= 0:
		c.Message = "Not in maintenance: " + CauseName(requests[done].AsCause("").Key()) + " " + Fulfilled(*requests[done].Done)
	case lapsed >= 0:
		r := requests[lapsed]
		key := r.Key()
		if r.Owner == "" {
			key = marks.MaintenanceUntil
		}
		c.Reason, c.Message = state.ReasonLapsed, "Not in maintenance: the request lapsed at "+timeText(r.End())+", as set by "+key
	case unreadable >= 0:
		c.Message = "Not in maintenance: the annotation " + requests[unreadable].Unreadable[0] + " cannot be read"
	default:
		c.Message = "Not in maintenance"
	}
	if len(m.Blockers) > 0 {
		c.Message += ". Waiting for " + Blockers(m.Blockers)
	}
	return c
}

func cause(c state.Cause) string {
	if state.IsRequest(c.Name) {
		text := "the annotation " + marks.MaintenanceRequest
		if c.Owner != "" {
			text = CauseName(c.Key())
		}
		if c.Reason != "" {
			text += " (" + c.Reason + ")"
		}
		if c.Until != nil {
			text += " until " + timeText(*c.Until)
		}
		return text
	}
	var details []string
	for _, n := range c.Notices {
		if !n.At.IsZero() {
			n.Detail += ", at " + timeText(n.At)
		}
		details = append(details, n.Detail)
	}
	text := c.Name
	if len(details) > 0 {
		text += " (" + state.OneLine(strings.Join(details, "; ")) + ")"
	}
	if c.Unconfirmed {
		text += " (its source does not answer, so it stands)"
	}
	return text
}

// MaintenanceEvent tells of the phase that a node has just reached.
func MaintenanceEvent(n state.Node, requests state.Requests, now time.Time) Event {
	m := n.Record.Maintenance
	message := MaintenanceCondition(m, requests, now).Message
	if m.Phase != state.InService {
		return normal("Maintenance"+m.Phase.Reason(), "%s", message)
	}
	for _, mark := range foreignMarks(n) {
		message += ". The " + mark
	}
	return normal("MaintenanceEnded", "%s", message)
}

// DrainOverdue tells of a drain that has taken too long. It names no pod, so that it stays one event.
func DrainOverdue(since time.Time) Event {
	return warning("DrainOverdue", "The drain that began at %s is overdue, and goes on. The condition %s names the pods that it waits for", timeText(since), marks.ConditionMaintenance)
}

// DrainAborted tells of a drain that has been given up, from the maintenance as it last stood.
func DrainAborted(was state.Maintenance, timeout time.Duration) Event {
	return warning("DrainAborted", "The drain is given up after %s, and tried again after as long. It waited for %s", timeout, Blockers(was.Blockers))
}

// Fulfilled completes a sentence about a cause that has had its reboot.
func Fulfilled(a state.Answer) string {
	if a.Assumed {
		return "may have had its reboot before the record was lost, and gets no other"
	}
	return "has had its reboot, at " + timeText(a.At)
}

// SignalOutlastsReboot tells of a signal that a reboot has not ended.
func SignalOutlastsReboot(a state.Answer) Event {
	return warning("RebootDidNotHelp", "The signal %s %s, but it is still there. It is acted on again once it has gone and come back, or after a day", a.Key, Fulfilled(a))
}

// foreignMarks says why a node may still be out of service after its maintenance. Each text follows "the".
func foreignMarks(n state.Node) (texts []string) {
	if marks.IsExcluded(n.Node) && !n.Record.Owned.Has(marks.Label(marks.Exclusion)) {
		texts = append(texts, "load-balancer exclusion is another writer's and stays")
	}
	if n.Spec.Unschedulable && !n.Record.Owned.Has(marks.Cordon()) {
		texts = append(texts, "cordon is another writer's and stays")
	}
	return texts
}
