package maintenance

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/servicing"
	"github.com/nodemark/nodemark/internal/state"
)

// awaitDrain waits for what must be known and hold before the first eviction. A machine that goes down at a set time cannot wait.
func (r *run) awaitDrain() []state.Blocker {
	switch {
	case r.Earlier.Maintenance.Phase.HasDrain(), r.preempted():
		return nil
	case r.PolicyUnknown:
		return []state.Blocker{{Kind: state.OnPolicy}}
	case slices.ContainsFunc(r.causes, func(c cause) bool { return c.IsAdmitted() && !c.deadline.IsZero() }):
		return nil
	}
	return r.await(r.Policy.MaintenanceDrainGates, r.Gates.Drain)
}

func (r *run) preempted() bool { return slices.Contains(r.stored().Names(), servicing.Preemption) }

// drain has the pods evicted, and waits until they are gone.
func (r *run) drain() []state.Blocker {
	barriers := r.barriers()
	if len(barriers) == 0 { // each evicted pod's replacement could land here, and be evicted in turn
		return []state.Blocker{{Kind: state.OnCordon}}
	}
	was, result := r.Earlier.Maintenance, r.Drain
	// Pods may have come since they were last listed, so a new request gets no old answer, and nor does a reboot.
	digests, earlier := r.requestDigests(), strings.Split(was.DrainedFor, ",")
	r.next.DrainedFor = strings.Join(digests, ",")
	isNew := slices.ContainsFunc(digests, func(d string) bool { return !slices.Contains(earlier, d) })
	if r.awaitsLastLook() || isNew {
		was.Phase, result = state.Draining, facts.Fact[facts.Drain]{}
	}
	if was.Phase == state.Drained || was.Phase == state.Rebooting {
		return nil
	}
	if r.PolicyUnknown && !r.preempted() { // it says which pods must not be evicted
		return []state.Blocker{{Kind: state.OnPolicy}}
	}
	r.out.Wants.Drain = r.drainOrder(barriers) // even when it is done, so that this stays known until the patch has landed
	switch progress, answered := result.Get(); {
	case was.Phase == state.Draining && progress.Done:
		r.next.KeptVolumes = progress.KeptVolumes
		return nil
	case result.Err() != nil:
		return []state.Blocker{{Kind: state.OnPods, Detail: state.OneLine(result.Err().Error())}}
	case answered && !progress.Done:
		return []state.Blocker{{Kind: state.OnPods, Pods: r.withSettings(progress.Left)}}
	}
	r.unsure = true
	return []state.Blocker{{Kind: state.OnPods}}
}

// awaitsLastLook reports whether a drained node has waited to be rebooted, and need wait no longer.
// Through the drain it keeps the reboot's gates tested, or their answers would be forgotten just when they are needed.
func (r *run) awaitsLastLook() bool {
	if r.next.Action != config.ActionReboot {
		return false
	}
	r.out.Wants.Probe(r.Policy.MaintenanceRebootGates)
	return r.Earlier.Maintenance.Phase == state.Drained && len(r.awaitReboot()) == 0
}

// withSettings names the settings that hold the pods, so that the commands can, from the record alone.
func (r *run) withSettings(left []facts.HeldPods) []facts.HeldPods {
	left = slices.Clone(left)
	for i, held := range left {
		left[i].Setting = r.Policy.NameOf(config.SettingBehind(held.Hold))
	}
	return left
}

// barriers returns the taints that keep new pods off the node after this plan.
func (r *run) barriers() (taints []corev1.Taint) {
	node := r.outcome().Node
	if node.Spec.Unschedulable {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	if t := r.Policy.MaintenanceTaint; t.On(node) != nil && t.Effect != corev1.TaintEffectPreferNoSchedule {
		taints = append(taints, corev1.Taint{Key: t.Key, Value: *t.On(node), Effect: t.Effect})
	}
	return taints
}

// requestDigests returns those of the requests that hold the node out.
func (r *run) requestDigests() (digests []string) {
	for _, request := range r.Requests {
		if c, _ := r.stored().Request(request.Owner); c.IsAdmitted() {
			request.Action = c.Action
			digests = append(digests, request.Digest())
		}
	}
	return digests
}

func (r *run) drainOrder(barriers []corev1.Taint) *stage.DrainOrder {
	m := r.next
	order := &stage.DrainOrder{
		UID: r.Node.UID, Allow: r.Policy.DrainAllow, Taints: barriers, Since: m.Since, Request: m.DrainedFor,
		Wait: r.Policy.DrainWait, WaitSelector: r.Policy.DrainWaitSelector, SkipSelector: r.Policy.DrainSkipSelector,
		Preempted: r.preempted(),
	}
	if m.ExcludedAt.After(m.Since) { // while it was pending, the node took pods as usual
		order.Since = m.ExcludedAt
	}
	return order
}
