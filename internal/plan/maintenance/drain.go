package maintenance

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/servicing"
	"github.com/nodemark/nodemark/internal/state"
)

// drain has the pods evicted, and waits until they are gone.
func (r *run) drain() *state.Blocker {
	was, result := r.Earlier.Maintenance, r.Drain
	// Pods may have come since they were last listed, so a new request gets no old answer.
	if r.next.DrainedFor = r.requestDigest(); r.next.DrainedFor != was.DrainedFor && r.next.DrainedFor != "" {
		was.Phase, result = state.Draining, facts.Fact[facts.Drain]{}
	}
	if was.Phase == state.Drained {
		return nil
	}
	r.out.Wants.Drain = r.drainOrder(r.next) // even when it is done, so that this stays known until the patch has landed
	switch progress, answered := result.Get(); {
	case was.Phase == state.Draining && progress.Done:
		return nil
	case result.Err() != nil:
		return &state.Blocker{Kind: state.OnPods, Detail: state.OneLine(result.Err().Error())}
	case answered && !progress.Done:
		return &state.Blocker{Kind: state.OnPods, Pods: progress.Left}
	}
	r.unsure = true
	return &state.Blocker{Kind: state.OnPods}
}

// requestDigest is empty if no request stands.
func (in Input) requestDigest() string {
	r := in.Request
	if !r.Stands(in.Now) {
		return ""
	}
	r.Action = cmp.Or(r.Action, in.Config.MaintenanceAction)
	return r.Digest()
}

func (in Input) drainOrder(m state.Maintenance) *stage.DrainOrder {
	order := &stage.DrainOrder{
		UID: in.Node.UID, Allow: in.Config.DrainAllow, Since: m.Since, Request: m.DrainedFor,
		Preempted: slices.Contains(m.Causes, servicing.Preemption),
		Taints:    []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}},
	}
	if m.ExcludedAt.After(m.Since) { // while it was pending, the node took pods as usual
		order.Since = m.ExcludedAt
	}
	if t := in.Config.MaintenanceTaint; t.Key != "" && t.Effect != corev1.TaintEffectPreferNoSchedule {
		order.Taints = append(order.Taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	return order
}
