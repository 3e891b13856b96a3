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

// admit admits each cause that has passed its own waits, and returns what the others wait for.
func (r *run) admit() (waits []state.Blocker) {
	open, opens := r.Config.MaintenanceWindow.Open(r.Now)
	var early []string
	var limited []*cause
	for i := range r.causes {
		c := &r.causes[i]
		if c.windowed && !c.IsAdmitted() {
			r.out.Wake(r.Now, opens)
		}
		switch {
		case c.IsAdmitted():
		case c.windowed && !open:
			early = append(early, c.Name)
		case c.limits == state.Limits{}:
			c.Admitted = state.Timestamp(r.Now)
		default:
			limited = append(limited, c)
		}
	}
	if limited = r.useGrant(limited); len(limited) > 0 {
		waits = append(waits, r.askForSlot(limited))
	}
	if len(early) > 0 {
		waits = append(waits, state.Blocker{Kind: state.OnWindow, Object: r.Config.MaintenanceWindow.String(), Until: opens.UTC(), For: early})
	}
	return waits
}

// useGrant admits the causes whose limits have left room, and returns the others.
func (r *run) useGrant(causes []*cause) []*cause {
	// A grant counts only once the claim is on the Node. Until then, other nodes would take its holder for dead.
	slot, _ := r.Slot.Get()
	if r.next.Claim == "" || r.groupUnknown() || !slot.Granted || slot.For != r.slotClaim(r.next.Claim, causes).ID() || !r.Now.Before(slot.Until) {
		return causes
	}
	return slices.DeleteFunc(causes, func(c *cause) bool {
		if c.limits.Allow(slot.Out, slot.Serving) {
			c.Admitted = state.Timestamp(r.Now)
		}
		return c.IsAdmitted()
	})
}

func (r *run) askForSlot(causes []*cause) state.Blocker {
	var names []string
	for _, c := range causes {
		names = append(names, c.Name)
	}
	if r.groupUnknown() {
		return state.Blocker{Kind: state.OnGroup, Object: string(r.Config.MaintenanceGroupLabel), For: names}
	}
	r.next.Claim = cmp.Or(r.next.Claim, state.Timestamp(r.Now).Format(time.RFC3339Nano))
	r.out.Wants.Slot = r.slotClaim(r.next.Claim, causes)
	blocker := state.Blocker{Kind: state.OnSlot, Budget: r.out.Wants.Slot.Budget, For: names}
	if slot, answered := r.Slot.Get(); r.Slot.Err() != nil {
		blocker.Detail = state.OneLine(r.Slot.Err().Error())
	} else if !answered || slot.Granted {
		r.unsure = true
		r.out.Wake(r.Now, r.next.Since.Add(answerTime))
	}
	return blocker
}

// wait keeps the node in service, since none of its causes is admitted yet.
func (r *run) wait() {
	m := &r.next
	m.Phase, m.Action = state.Pending, r.stored().Action()
	// The end of any one wait takes the node out, so the first is all there is to say.
	r.waits = r.waits[:1]
	r.waits[0].For = nil
	if r.out.Wants.Slot == nil {
		m.Claim = ""
	}
	r.out.HoldCondition = r.unsure && stage.Within(r.Now, m.Since, answerTime) &&
		marks.Condition(r.Node, marks.ConditionMaintenance).Status != corev1.ConditionTrue
}

// groupUnknown reports whether the Node's group label may yet come or change. It would be counted among the wrong nodes.
func (in Input) groupUnknown() bool {
	key := string(in.Config.MaintenanceGroupLabel)
	group, labelled := in.Node.Labels[key]
	mayCome := in.UnknownLabels.Match(key) || marks.AwaitsLabels(in.Node) != ""
	return key != "" && (group != in.Upcoming.Labels[key] || !labelled && mayCome)
}

func (r *run) slotClaim(claim string, causes []*cause) *stage.SlotClaim {
	label := string(r.Config.MaintenanceGroupLabel)
	budget := state.Budget{GroupLabel: label, Group: r.Node.Labels[label], Cooldown: r.Config.MaintenanceCooldown}
	for _, c := range causes {
		if !slices.Contains(budget.Limits, c.limits) {
			budget.Limits = append(budget.Limits, c.limits)
		}
	}
	out := r.Earlier.Maintenance.Phase.IsOut() || len(r.stored().Admitted()) > 0
	return &stage.SlotClaim{Node: r.Node.Name, UID: r.Node.UID, Claim: claim, Out: out, Budget: budget}
}
