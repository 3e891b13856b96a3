package plan

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/marks"
)

const reasonNever = "Never"

// reportMaintenance sets the condition, and raises an event when the state has changed.
func (p *pass) reportMaintenance(m maintenance, out marks.Outcome) {
	if m.record == nil {
		reason, message := m.request.describeAbsence()
		p.setCondition(marks.ConditionMaintenance, corev1.ConditionFalse, reason, message)
		if m.moved {
			p.event("MaintenanceEnded", "%s%s", message, leftovers(out))
		}
		return
	}
	reason := strings.ToUpper(m.record.State[:1]) + m.record.State[1:]
	message := m.describe()
	status := corev1.ConditionFalse
	if marks.IsOut(m.record.State) {
		status = corev1.ConditionTrue
	}
	old := marks.Condition(p.node, marks.ConditionMaintenance)
	if canWait := m.unsure && old.Reason == reason || m.unanswered && old.Status != corev1.ConditionTrue; !canWait {
		p.setCondition(marks.ConditionMaintenance, status, reason, message)
	}
	if m.moved {
		p.event("Maintenance"+reason, "%s", message)
	}
}

func (m maintenance) describe() string {
	text := "No cause for maintenance is left"
	if len(m.causes) > 0 {
		var causes []string
		for _, c := range m.causes {
			causes = append(causes, c.text)
		}
		text = "Because of " + strings.Join(causes, " and ") + ", with the action " + m.record.Action
	}
	if m.waitsFor != "" {
		text += ". Waiting for " + m.waitsFor
	}
	return text
}

func (r request) describeAbsence() (reason, message string) {
	switch {
	case r.never:
		return reasonNever, "Not in maintenance: the annotation " + marks.MaintenanceRequest + " is never"
	case r.lapsed:
		return "Lapsed", "Not in maintenance: the request lapsed at " + timeText(r.until) + ", as set by " + marks.MaintenanceUntil
	default:
		return "InService", "Not in maintenance"
	}
}

// leftovers explains why a node may still be out of service after its maintenance.
func leftovers(out marks.Outcome) string {
	var text string
	if marks.IsExcluded(out.Node) && !out.Record.Owns(exclusion().ID) {
		text += ". The load-balancer exclusion is another writer's and stays"
	}
	if out.Node.Spec.Unschedulable && !out.Record.Owns(marks.Cordon()) {
		text += ". The cordon is another writer's and stays"
	}
	return text
}
