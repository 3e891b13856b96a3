package maintenance

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/state"
)

// answerTime is how long the condition waits for a claim's first answer. Else a fleet would write all of its conditions twice.
const answerTime = 3 * time.Second

// admit lets a node that is in service go out, once one of its causes has the window and a slot.
func (r *run) admit() *state.Blocker {
	if r.Earlier.Maintenance.Phase.IsOut() {
		return nil
	}
	var limits []state.Limits
	var opens time.Time
	for _, c := range r.causes {
		open := true
		if c.windowed {
			open, opens = r.Config.MaintenanceWindow.Open(r.Now)
			r.out.Wake(r.Now, opens)
		}
		if open && !slices.Contains(limits, c.limits) {
			limits = append(limits, c.limits)
		}
	}
	switch {
	case slices.Contains(limits, state.Limits{}):
		return nil
	case len(limits) == 0:
		r.next.Claim = ""
		return &state.Blocker{Kind: state.OnWindow, Object: r.Config.MaintenanceWindow.String(), Until: opens.UTC()}
	}
	return r.claimSlot(limits)
}

func (r *run) claimSlot(limits []state.Limits) *state.Blocker {
	// A grant counts only once the claim is on the Node. Until then, other nodes would take its holder for dead.
	recorded := r.next.Claim != ""
	r.next.Claim = cmp.Or(r.next.Claim, state.Timestamp(r.Now).Format(time.RFC3339Nano))
	claim := r.slotClaim(r.next.Claim, limits)
	slot, answered := r.Slot.Get()
	if recorded && slot.Granted && slot.For == claim.ID() && r.Now.Before(slot.Until) {
		return nil
	}
	r.out.Wants.Slot = claim
	blocker := &state.Blocker{Kind: state.OnSlot, Budget: claim.Budget}
	if err := r.Slot.Err(); err != nil {
		blocker.Detail = state.OneLine(err.Error())
	} else if !answered || slot.Granted {
		r.unsure = true
		r.out.HoldCondition = stage.Within(r.Now, r.next.Since, answerTime) &&
			marks.Condition(r.Node, marks.ConditionMaintenance).Status != corev1.ConditionTrue
		r.out.Wake(r.Now, r.next.Since.Add(answerTime))
	}
	return blocker
}

func (in Input) slotClaim(claim string, limits []state.Limits) *stage.SlotClaim {
	label := string(in.Config.MaintenanceGroupLabel)
	return &stage.SlotClaim{
		Node: in.Node.Name, UID: in.Node.UID, Claim: claim, Serves: in.Serves,
		Budget: state.Budget{GroupLabel: label, Group: in.Node.Labels[label], Limits: limits, Cooldown: in.Config.MaintenanceCooldown},
	}
}
