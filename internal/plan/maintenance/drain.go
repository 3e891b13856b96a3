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
func (r *run) drain() []state.Blocker {
	barriers := r.barriers()
	if len(barriers) == 0 { // each evicted pod's replacement could land here, and be evicted in turn
		return []state.Blocker{{Kind: state.OnCordon}}
	}
	was, result := r.Earlier.Maintenance, r.Drain
	// Pods may have come since they were last listed, so a new request gets no old answer.
	if r.next.DrainedFor = r.requestDigest(); r.next.DrainedFor != was.DrainedFor && r.next.DrainedFor != "" {
		was.Phase, result = state.Draining, facts.Fact[facts.Drain]{}
	}
	if was.Phase == state.Drained {
		return nil
	}
	r.out.Wants.Drain = r.drainOrder(barriers) // even when it is done, so that this stays known until the patch has landed
	switch progress, answered := result.Get(); {
	case was.Phase == state.Draining && progress.Done:
		return nil
	case result.Err() != nil:
		return []state.Blocker{{Kind: state.OnPods, Detail: state.OneLine(result.Err().Error())}}
	case answered && !progress.Done:
		return []state.Blocker{{Kind: state.OnPods, Pods: progress.Left}}
	}
	r.unsure = true
	return []state.Blocker{{Kind: state.OnPods}}
}

// barriers returns the taints that keep new pods off the node after this plan.
func (r *run) barriers() (taints []corev1.Taint) {
	node := r.outcome().Node
	if node.Spec.Unschedulable {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	if t := r.Config.MaintenanceTaint; t.On(node) != nil && t.Effect != corev1.TaintEffectPreferNoSchedule {
		taints = append(taints, corev1.Taint{Key: t.Key, Value: *t.On(node), Effect: t.Effect})
	}
	return taints
}

// requestDigest is empty if no request holds the node out.
func (r *run) requestDigest() string {
	if c, _ := r.stored().Request(); !c.IsAdmitted() {
		return ""
	}
	request := r.Request
	request.Action = cmp.Or(request.Action, r.Config.MaintenanceAction)
	return request.Digest()
}

func (r *run) drainOrder(barriers []corev1.Taint) *stage.DrainOrder {
	m := r.next
	order := &stage.DrainOrder{
		UID: r.Node.UID, Allow: r.Config.DrainAllow, Taints: barriers, Since: m.Since, Request: m.DrainedFor,
		Preempted: slices.Contains(r.stored().Names(), servicing.Preemption),
	}
	if m.ExcludedAt.After(m.Since) { // while it was pending, the node took pods as usual
		order.Since = m.ExcludedAt
	}
	return order
}
