package slots

import (
	"maps"
	"slices"
	"time"
)

const (
	// maxSkew is how far a time in the ledger may be ahead of this node's clock. A later one is set back.
	maxSkew = time.Minute
	// turnTime is how long the others wait for the one that is reading the Nodes.
	turnTime = 15 * time.Second
)

// moment is when a ledger was read, and what the waiter's own timers said then.
type moment struct {
	now time.Time
	// ownGrantOver is set if no grant to this claim can take effect any more.
	ownGrantOver bool
	// lostGrantsOver is set if no grant from before the ledger's rebuild can take effect any more.
	lostGrantsOver bool
}

// fleet is what was seen of the Nodes, after the ledger was read.
type fleet struct {
	// nodes has enough of the serving Nodes to meet the claim's limits, if there are that many.
	nodes map[string]member
	// complete is set if nodes also has each Node of the group that is out, and each holder that exists.
	complete bool
	// audited is set if, besides, pending names each Node of the group that waits.
	audited bool
	pending []string
	// size comes with an audit, if the limit is a percentage.
	size int
}

// auditDue reports whether it is time to look for dead holders and to count the waiters.
// An audit's cost grows with both, and so does the time between two.
func auditDue(l ledger, claim ticket, now time.Time) bool {
	every := max(3*time.Second, time.Duration(l.Check.Waiters+len(l.Holders))*time.Second/50)
	return now.Sub(l.Check.At).Abs() >= every || claim.MaxPercent > 0 && l.Check.Size == 0
}

// shouldReadNodes reports whether reading the Nodes could change the ledger. While it
// cannot, a waiter costs one small request a try.
func shouldReadNodes(l ledger, claim ticket, at moment) bool {
	others := len(l.Holders)
	if claim.Out && l.lists(claim) { // it keeps that slot whatever the answer, and may wait for long
		others--
	} else if l.names(claim.Node) {
		return true
	}
	if at.now.Sub(l.Check.Looking).Abs() < turnTime {
		return false
	}
	want := l.limitsFor(claim)
	taken := want.MaxNodes > 0 && others+len(l.Freed) >= want.MaxNodes
	return auditDue(l, claim, at.now) || at.lostGrantsOver ||
		slices.ContainsFunc(l.Freed, func(f freed) bool { return f.cooled(claim, at.now) }) ||
		!taken && !slices.Contains(l.Check.Full, want)
}

// decide says whether there is room for the claim, and returns the ledger that must be stored for that to hold.
func decide(l ledger, f fleet, claim ticket, at moment) (next ledger, room bool) {
	l.Holders, l.Freed, l.Check.Full = slices.Clone(l.Holders), slices.Clone(l.Freed), slices.Clone(l.Check.Full)
	l.Group, l.Check.Looking = groupOf(claim.Coverage), time.Time{}
	l.update(f, claim, at)

	if !claim.Among(l.Check.Size).Allow(count(l, f, claim)) {
		l.refuse(f, claim, at)
		return l, false
	}
	if !l.lists(claim) {
		l.Holders = append(l.Holders, holder{Node: claim.Node, UID: claim.UID, Claim: claim.Claim})
	}
	if f.audited && !slices.ContainsFunc(f.pending, func(node string) bool { return !l.names(node) }) {
		l.Rebuild = "" // the ledger lists every waiter, so no grant can be missing from it
	}
	return l, true
}

// update brings the ledger in line with the Nodes and the time.
func (l *ledger) update(f fleet, claim ticket, at moment) {
	if f.audited {
		l.Check = check{At: at.now.UTC(), Waiters: len(f.pending), Size: f.size}
	}
	if f.complete {
		l.reclaim(f, claim, at.now)
	}
	if at.lostGrantsOver {
		l.Rebuild = ""
	}
	l.Freed = slices.DeleteFunc(l.Freed, func(slot freed) bool {
		cooled := slot.cooled(claim, at.now)
		if cooled {
			l.Check.Full = nil
		}
		return cooled
	})
	for i, slot := range l.Freed {
		if slot.At.Sub(at.now) > maxSkew {
			l.Freed[i].At = at.now.UTC()
		}
	}
}

// reclaim frees the slots that nobody claims any more.
func (l *ledger) reclaim(f fleet, claim ticket, now time.Time) {
	l.free(func(h holder) bool {
		node, exists := f.nodes[h.Node]
		return !exists || !node.stillClaims(h)
	}, claim.Cooldown, now)

	// A Node that is out counts in any case. It is listed only so that a cooldown follows it.
	if l.Rebuild != "" {
		for _, name := range slices.Sorted(maps.Keys(f.nodes)) {
			if node := f.nodes[name]; node.inGroup && node.out && node.usesSlot && node.claim != "" && !l.names(name) {
				l.Holders = append(l.Holders, holder{Node: name, UID: node.uid, Claim: node.claim})
			}
		}
	}
	excess := len(l.Holders) - maxEntries
	l.Holders = slices.DeleteFunc(l.Holders, func(h holder) bool {
		drop := excess > 0 && f.nodes[h.Node].out
		if drop {
			excess--
		}
		return drop
	})
}

// refuse notes that the claim's limits leave no room.
func (l *ledger) refuse(f fleet, claim ticket, at moment) {
	if l.lists(claim) && !claim.Out {
		// Give the slot up, or holders that cannot use theirs could block each other for ever.
		if at.ownGrantOver && !f.nodes[claim.Node].out {
			l.Holders, l.Check.Full = slices.DeleteFunc(l.Holders, func(h holder) bool { return h.is(claim) }), nil
		}
		return
	}
	if full := l.limitsFor(claim); !slices.Contains(l.Check.Full, full) {
		l.Check.Full = append(l.Check.Full, full)
	}
}

// count returns how many slots the other nodes use, and how many of them serve.
func count(l ledger, f fleet, claim ticket) (used, serving int) {
	away := l.away(f)
	for name, node := range f.nodes {
		if node.inGroup && node.usesSlot {
			away[name] = true
		}
	}
	delete(away, claim.Node)
	for name, node := range f.nodes {
		if name != claim.Node && node.inGroup && node.serves && !away[name] && !l.cools(name) {
			serving++
		}
	}
	return len(away) + len(l.Freed), serving
}

// away returns the Nodes that may leave at any moment. During a rebuild, any that waits may hold a grant.
func (l ledger) away(f fleet) map[string]bool {
	away := map[string]bool{}
	for _, h := range l.Holders {
		away[h.Node] = true
	}
	if l.Rebuild != "" {
		for _, name := range f.pending {
			away[name] = true
		}
	}
	return away
}

// cools reports whether a slot that the Node gave back is still cooling down.
func (l ledger) cools(node string) bool {
	return slices.ContainsFunc(l.Freed, func(f freed) bool { return f.Node == node })
}

func (f freed) cooled(claim ticket, now time.Time) bool {
	return claim.Cooldown == 0 || now.Sub(f.At) >= claim.Cooldown
}
