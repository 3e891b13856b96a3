package plan

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/state"
)

// The names of the record and of its blockers in the history.
const (
	recordName   = "annotation " + marks.Owned
	blockersName = "blockers"
)

// setBlockers notes a change of the record's blockers, and holds back a patch of nothing else that keeps being undone.
func (p *Plan) setBlockers(was, next state.Node, backoff stage.Backoff) {
	spell := func(r state.Record) string {
		return report.Blockers(r.Blockers) + "\n" + report.Blockers(r.Maintenance.Blockers)
	}
	text := spell(next.Record)
	if text == spell(was.Record) {
		return
	}
	rest, scratch := next.Record, &corev1.Node{}
	rest.Blockers, rest.Maintenance.Blockers = was.Record.Blockers, was.Record.Maintenance.Blockers
	only := len(p.Changes) == 0 && rest.WriteTo(scratch, marks.Owned) == nil && scratch.Annotations[marks.Owned] == was.Annotations[marks.Owned]
	if until := backoff.History.FoughtUntil(blockersName, &text, backoff.Now); only && !until.IsZero() {
		p.Node, p.WakeAt = was.Node, stage.Earlier(p.WakeAt, until)
		return
	}
	p.Blockers, p.OnlyBlockers = &text, only
}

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
	if p.Blockers != nil {
		writes[blockersName] = p.Blockers
	}
	for _, c := range p.Conditions {
		name, value := conditionWrite(c)
		writes[name] = value
	}
	return writes
}
