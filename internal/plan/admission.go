package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// answerTime is how long the condition waits for a claim's first answer. Else a fleet would write all of its conditions twice.
const answerTime = 3 * time.Second

// admit reports whether a node that is in service may go into maintenance now.
// If it may not, it claims a slot or waits for the window.
func (p *pass) admit(m *maintenance) bool {
	limits, opens := p.limitsNow(m.causes)
	if slices.Contains(limits, Limits{}) {
		return true
	}
	if len(limits) == 0 {
		m.record.Claim = ""
		m.waitsFor = "the window " + p.cfg.MaintenanceWindow.String() + ", which opens at " + timeText(opens)
		return false
	}

	// The claim goes on the Node first, so that nobody takes the slot for a dead holder's.
	claimed := m.record.Claim != ""
	m.record.Claim = cmp.Or(m.record.Claim, p.stamp().Format(time.RFC3339Nano))
	claim := p.slotClaim(m.record.Claim, limits)
	slot, answered := p.facts.Slot.Get()
	if claimed && slot.Granted && slot.For == claim.ID() && p.now.Before(slot.Until) {
		return true
	}
	p.plan.Wants.Slot = claim
	switch m.waitsFor = "a slot"; {
	case p.facts.Slot.State() == facts.Failed:
		m.waitsFor += ", which cannot be asked for: " + oneLine(p.facts.Slot.Err().Error())
		p.problem("SlotUnavailable", "Maintenance waits for %s", m.waitsFor)
	case answered && slot.Waiting != "":
		m.waitsFor += ": " + slot.Waiting
	default:
		since := m.record.Since
		m.unsure, m.unanswered = true, p.within(since, since.Add(answerTime))
		p.wakeAt(since.Add(answerTime))
	}
	return false
}

// limitsNow returns the limits of each cause that is not waiting for the window, and when that opens.
func (p *pass) limitsNow(causes []cause) (limits []Limits, opens time.Time) {
	for _, c := range causes {
		open := true
		if c.windowed {
			open, opens = p.cfg.MaintenanceWindow.Open(p.now)
			p.wakeAt(opens)
		}
		if open && !slices.Contains(limits, c.limits) {
			limits = append(limits, c.limits)
		}
	}
	return limits, opens
}

func (p *pass) slotClaim(claim string, limits []Limits) *SlotClaim {
	label := string(p.cfg.MaintenanceGroupLabel)
	return &SlotClaim{
		Node: p.node.Name, UID: p.node.UID, Claim: claim,
		GroupLabel: label, Group: p.node.Labels[label], Serves: marks.Serves(p.node),
		Limits: limits, Cooldown: p.cfg.MaintenanceCooldown,
	}
}

// release gives back the slot of a claim that has ended.
func (p *pass) release(m maintenance) {
	if old := p.record.Maintenance; old != nil && old.Claim != "" && (m.record == nil || m.record.Claim != old.Claim) {
		p.plan.Wants.Release = p.slotClaim(old.Claim, nil)
	}
}
