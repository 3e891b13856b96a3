package plan

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/marks"
)

// maintenance is the decision on a node's maintenance.
type maintenance struct {
	request request
	causes  []cause
	record  *marks.Maintenance // nil if the node is in service
	marks   []marks.Mark
	// waitsFor says what holds the node in its state.
	waitsFor string
	// unsure is set while an answer is on its way that would change what there is to say.
	unsure bool
	// unanswered is set while a new claim's first answer is worth waiting for.
	unanswered bool
	// moved is set if the state has changed.
	moved bool
}

func (p *pass) maintenance() maintenance {
	m := maintenance{request: p.request()}
	if m.request.cause != "" {
		m.causes = []cause{p.requestCause(m.request)}
	}
	signals, first := p.signals()
	m.causes = append(m.causes, signals...)
	if first != "" {
		m.marks = []marks.Mark{{ID: marks.Label(marks.ServicingSignal), Value: first, Source: marks.SourceServicing}}
	}

	switch {
	case m.request.never:
	case len(m.causes) > 0:
		p.enter(&m)
	case marks.IsOut(stateOf(p.record.Maintenance)):
		p.leave(&m)
	}
	if m.record != nil {
		m.want(marks.Mark{ID: marks.Label(marks.MaintenanceState), Value: m.record.State})
	}
	p.release(m)
	m.moved = stateOf(m.record) != stateOf(p.record.Maintenance)
	return m
}

// enter starts a maintenance, or carries one on, as far as it can go now.
func (p *pass) enter(m *maintenance) {
	m.record = &marks.Maintenance{Since: p.stamp()}
	if old := p.record.Maintenance; old != nil {
		*m.record = *old
	}
	action := config.ActionTaint
	m.record.Causes = nil
	for _, c := range m.causes {
		m.record.Causes, m.unsure = append(m.record.Causes, c.name), m.unsure || c.unconfirmed
		if c.action.Includes(action) {
			action = c.action
		}
	}
	m.record.Action = string(action)
	if !marks.IsOut(m.record.State) && !p.admit(m) {
		m.record.State = marks.StatePending
		return
	}

	boot, _ := p.facts.BootID.Get()
	m.record.BootID = cmp.Or(m.record.BootID, boot, p.node.Status.NodeInfo.BootID)
	if p.cfg.MaintenanceTaint.Key != "" {
		m.want(p.cfg.MaintenanceTaint)
	}
	p.cordon(m, action)
	switch {
	case !p.settle(m, action):
		m.record.State = marks.StateSettling
	case action != config.ActionDrain:
		m.record.State = marks.StateExcluded
	case !p.drain(m):
		m.record.State = marks.StateDraining
	default:
		m.record.State = marks.StateDrained
	}
}

// cordon cordons the node once. Whoever uncordons it afterwards has the last word.
func (p *pass) cordon(m *maintenance, action config.Action) {
	if !action.Includes(config.ActionCordon) {
		m.record.Cordoned = false
		return
	}
	if m.record.Cordoned && !p.node.Spec.Unschedulable {
		return
	}
	cordon := marks.Mark{ID: marks.Cordon(), Value: "true", Claim: marks.Flag}
	m.want(cordon)
	m.record.Cordoned = p.willBeSet(cordon)
}

// settle excludes the node, and reports whether the load balancers have had their time.
func (p *pass) settle(m *maintenance, action config.Action) bool {
	if !p.cfg.MaintenanceExcludeLB {
		m.record.ExcludedAt = time.Time{}
		return true
	}
	m.want(exclusion())
	if !p.willBeSet(exclusion()) {
		m.record.ExcludedAt = time.Time{}
		m.waitsFor = "the label " + marks.Exclusion + ", which could not be set; the Node's events say why"
		return false
	}
	if !m.record.ExcludedAt.IsZero() && slices.Contains([]string{marks.StateExcluded, marks.StateDraining, marks.StateDrained}, m.record.State) {
		return true
	}
	if m.record.ExcludedAt.IsZero() || m.record.ExcludedAt.After(p.now) {
		m.record.ExcludedAt = p.stamp()
	}
	settle := p.cfg.MaintenanceSettle
	for _, c := range m.causes {
		if action == config.ActionDrain && !c.deadline.IsZero() {
			settle = min(settle, c.deadline.Sub(m.record.ExcludedAt)/4) // three quarters are for the pods
		}
	}
	settled := m.record.ExcludedAt.Add(settle)
	if p.reached(settled) {
		return true
	}
	m.waitsFor = "load balancers to finish with the node, until " + timeText(settled)
	return false
}

// drain has the pods evicted, and reports whether they are gone.
func (p *pass) drain(m *maintenance) bool {
	// Pods may have come since they were last listed, so a new request gets no old answer.
	result, old := p.facts.Drain, m.record.Request
	if m.record.Request = m.request.digest(); m.record.Request != old && m.record.Request != "" {
		result, m.record.State = facts.Fact[facts.Drain]{}, marks.StateDraining
	}
	if m.record.State == marks.StateDrained {
		return true
	}
	p.plan.Wants.Drain = p.drainOrder(m.record) // even when it is done, so that this stays known until the patch has landed
	progress, answered := result.Get()
	if m.record.State == marks.StateDraining && progress.Done {
		return true
	}
	m.waitsFor = "its pods to leave"
	switch err := result.Err(); {
	case err != nil:
		m.waitsFor += ": " + oneLine(err.Error())
	case answered && !progress.Done:
		m.waitsFor += ": " + oneLine(progress.Waiting)
	default:
		m.unsure = true
	}
	if progress.Stuck {
		p.problem("DrainBlocked", "The drain waits for %s", m.waitsFor)
	}
	return false
}

func (p *pass) drainOrder(m *marks.Maintenance) *DrainOrder {
	order := &DrainOrder{
		UID: p.node.UID, Allow: p.cfg.DrainAllow, Since: m.Since, Request: m.Request,
		Taints: []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}},
	}
	if m.ExcludedAt.After(m.Since) { // while it was pending, the node took pods as usual
		order.Since = m.ExcludedAt
	}
	if t := p.cfg.MaintenanceTaint; t.Key != "" && t.Effect != corev1.TaintEffectPreferNoSchedule {
		order.Taints = append(order.Taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	return order
}

// leave ends a maintenance that has no cause left, or holds the exclusion until the gates pass.
func (p *pass) leave(m *maintenance) {
	old := *p.record.Maintenance
	closed := p.checkGates(p.cfg.ReadinessGates, gate.Input{LastBoot: old.BootID})
	p.probe(p.cfg.ReadinessGates) // even when they pass, so that this stays known until the patch has landed
	if len(closed) == 0 {
		return
	}
	m.record = &old
	m.record.State, m.record.Causes, m.record.Action, m.record.Cordoned = marks.StateRecovering, nil, "", false
	m.waitsFor, m.unsure = closed.String(), closed.any(gate.Unknown)
	if p.cfg.MaintenanceExcludeLB && !old.ExcludedAt.IsZero() {
		m.want(exclusion())
	}
}

// willBeSet reports whether a Flag mark is on after this pass.
func (p *pass) willBeSet(flag marks.Mark) bool {
	return marks.IsSet(flag.On(p.node)) ||
		p.allow(marks.Change{ID: flag.ID, To: &flag.Value, Source: marks.SourceMaintenance, Repair: p.record.Owns(flag.ID)})
}

func (m *maintenance) want(mark marks.Mark) {
	mark.Source = marks.SourceMaintenance
	m.marks = append(m.marks, mark)
}

func exclusion() marks.Mark {
	return marks.Mark{ID: marks.Label(marks.Exclusion), Value: "true", Claim: marks.Flag}
}

func stateOf(m *marks.Maintenance) string {
	if m == nil {
		return ""
	}
	return m.State
}
