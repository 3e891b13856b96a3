package maintenance

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/state"
)

// answerTime is how long the condition waits for a claim's first answer. Else a fleet would write all of its conditions twice.
const answerTime = 3 * time.Second

// need returns the budgets that hold back a cause of that patience, each with only the limits that do.
func (in Input) need(p patience) (need stage.Need) {
	for _, b := range state.Budgets(in.Policy, in.Upcoming) {
		// A control-plane node that is not Ready is using a slot already.
		if !p.maxNodes || b.Scope == state.ControlPlane && !state.IsReady(in.Node) {
			b.MaxNodes, b.MaxPercent = 0, 0
		}
		switch {
		case !p.minServing || !state.CanServe(in.Upcoming): // to take out a node that does not serve leaves no fewer
			b.MinServing = 0
		case p.floor && b.Scope != state.ControlPlane:
			b.MinServing = max(b.MinServing, 1)
		}
		if b.Limits != (state.Limits{}) {
			need = append(need, b)
		}
	}
	return need
}

// useGrant admits the causes whose budgets have had room, and returns the others.
func (r *run) useGrant(causes []*cause) []*cause {
	// A grant counts only once the claim is on the Node. Until then, other nodes would take its holder for dead.
	slot, _ := r.Slot.Get()
	claim := r.slotClaim(r.next.Claim, causes)
	if r.next.Claim == "" || !slot.Granted || slot.For != claim.ID() || !r.Now.Before(slot.Until) {
		return causes
	}
	return slices.DeleteFunc(causes, func(c *cause) bool {
		if slices.Equal(c.need, claim.Needs[slot.Need]) {
			r.letIn(c)
		}
		return !c.waits()
	})
}

func (r *run) askForSlots(causes []*cause) (waits []state.Blocker) {
	r.next.Claim = cmp.Or(r.next.Claim, state.Timestamp(r.Now).Format(time.RFC3339Nano))
	r.out.Wants.Slot = r.slotClaim(r.next.Claim, causes)
	blocker := state.Blocker{Kind: state.OnSlot}
	if slot, answered := r.Slot.Get(); r.Slot.Err() != nil {
		blocker.Detail = state.OneLine(r.Slot.Err().Error())
	} else if !answered || slot.Granted {
		r.unsure = true
		r.out.Wake(r.Now, r.next.Since.Add(answerTime))
	}
	for _, c := range causes {
		blocker.Budgets = c.need
		waits = addWaits(waits, []state.Blocker{blocker}, c)
	}
	return waits
}

func (r *run) slotClaim(name string, causes []*cause) *stage.SlotClaim {
	claim := &stage.SlotClaim{
		Node: r.Node.Name, UID: r.Node.UID, Claim: name,
		Out: r.Earlier.Maintenance.Phase.IsOut() || len(r.stored().Admitted()) > 0,
	}
	for _, c := range causes {
		if !slices.ContainsFunc(claim.Needs, func(n stage.Need) bool { return slices.Equal(n, c.need) }) {
			claim.Needs = append(claim.Needs, c.need)
		}
	}
	return claim
}

// release ends a claim in every budget that covers the node.
func (r *run) release(name string) *stage.SlotClaim {
	claim := r.slotClaim(name, nil)
	claim.Needs = []stage.Need{state.Budgets(r.Policy, r.Node)}
	return claim
}
