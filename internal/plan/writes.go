package plan

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan/stage"
)

// recordName is the record's name in the history.
const recordName = "annotation " + marks.Owned

// setCondition plans a write only if the condition says something new: there is no heartbeat.
func (p *Plan) setCondition(c corev1.NodeCondition, backoff stage.Backoff) {
	old := marks.Condition(p.Node, c.Type)
	if old.Status == c.Status && old.Reason == c.Reason && old.Message == c.Message {
		return
	}
	name, value := conditionWrite(c)
	if until := backoff.History.FoughtUntil(name, value, backoff.Now); !until.IsZero() {
		p.WakeAt = stage.Earlier(p.WakeAt, until)
		return
	}
	c.LastHeartbeatTime, c.LastTransitionTime = metav1.NewTime(backoff.Now), metav1.NewTime(backoff.Now)
	if old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	p.Conditions = append(p.Conditions, c)
}

func conditionWrite(c corev1.NodeCondition) (name string, value *string) {
	return "condition " + string(c.Type), new(string(c.Status) + " " + c.Message)
}

// OtherWrites returns what the plan writes besides marks, for the history: that too can be fought over.
func (p Plan) OtherWrites() map[string]*string {
	writes := map[string]*string{}
	if p.Rebuilt {
		writes[recordName] = nil
	}
	for _, c := range p.Conditions {
		name, value := conditionWrite(c)
		writes[name] = value
	}
	return writes
}
