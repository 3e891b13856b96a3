package checker

import (
	"slices"
	"strings"
)

// Scope is a kind of budget.
type Scope int

// The scopes.
const (
	OfControlPlane Scope = iota
	OfPool
	OfFleet
	scopes
)

func (s Scope) String() string { return []string{"control plane", "pool", "fleet"}[s] }

// limits are the most nodes out and the fewest left serving. Zero is no limit.
type limits struct{ maxNodes, minServing int }

// members returns the nodes of n's budget of that scope, n among them. There are none if it has no such budget.
func (c *Checker) members(n *node, s Scope) (all []*node) {
	for _, other := range c.nodes {
		if s == OfControlPlane && n.ControlPlane && other.ControlPlane ||
			s == OfPool && n.Pool.Name != "" && other.Pool.Name == n.Pool.Name ||
			s == OfFleet && other.Group == n.Group {
			all = append(all, other)
		}
	}
	return all
}

// limits returns those of a cause in each budget. MinServing holds back only a node that serves, or would but for its own maintenance.
func (c *Checker) limits(n *node, cause cause, v *version) (all [scopes]limits) {
	share := (len(c.members(n, OfPool))*n.Pool.MaxPercent + 99) / 100
	all[OfPool], all[OfFleet] = limits{max(n.Pool.MaxNodes, share), n.Pool.MinServing}, limits{n.MaxNodes, n.MinServing}
	if n.ControlPlane && v.ready() { // one that is not Ready uses a slot already
		all[OfControlPlane].maxNodes = 1
	}
	if cause.waits.floor {
		if all[OfFleet].minServing = max(1, n.MinServing); n.Pool.Name != "" {
			all[OfPool].minServing = max(1, n.Pool.MinServing)
		}
	}
	for s := range all {
		if !cause.waits.maxNodes {
			all[s].maxNodes = 0
		}
		if !cause.waits.minServing || !v.fit() || v.excluded() && !n.owned[exclusion] {
			all[s].minServing = 0
		}
	}
	return all
}

// judgeAdmissions holds each cause that a patch has admitted against its own limits.
func (c *Checker) judgeAdmissions(n *node, was, now *version, admitted causes) {
	if len(was.record.causes.admitted()) == len(was.record.causes) && !n.strongerWaits {
		n.waitingSince = c.totals.Versions
	}
	entry := !was.out() && now.out()
	if entry {
		n.outSince, n.tookSlot, n.outInBoot, n.uncordoned = c.totals.Versions, [scopes]bool{}, was.boot(), false
	}
	if was.lost() && was.out() && was.state() != recovering {
		return // which of its causes had been admitted was lost with the record
	}
	for _, cause := range admitted {
		if c.totals.Admissions++; cause.owned() {
			c.totals.OfOwners++
		}
		if was.record.causes.admitted().has(cause.name) {
			c.totals.Stronger++
		}
		for s, l := range c.limits(n, cause, now) {
			if l == (limits{}) {
				continue
			}
			c.totals.Limited[s]++
			c.judgeRoom(n, cause, Scope(s), l)
			n.tookSlot[s] = n.tookSlot[s] || l.maxNodes > 0
			if entry && l.minServing > 0 {
				n.droppedAt[s] = 0 // it had to count the others, and they it
			}
		}
	}
}

// judgeRoom counts the others of one budget.
//
// An agent counts some time before it patches. What others did in between without
// asking cannot be held against it, so whatever came after it began to wait is not.
func (c *Checker) judgeRoom(n *node, cause cause, s Scope, l limits) {
	var out, serving []string
	for _, other := range c.members(n, s) {
		if other == n {
			continue
		}
		if other.usesSlot(s, n.waitingSince) {
			out = append(out, other.name)
		}
		if other.last.serves() || other.droppedAt[s] > n.waitingSince {
			serving = append(serving, other.name)
		}
	}
	slices.Sort(out)
	slices.Sort(serving)
	switch {
	case l.maxNodes > 0 && len(out) >= l.maxNodes:
		c.fail(n, Limits, "admitted %s beside %v, with at most %d of the %s allowed; %s came after:\n  %s",
			cause.name, out, l.maxNodes, s, out[0], strings.Join(c.nodes[out[0]].history, "\n  "))
	case l.minServing > 0 && len(serving) == 0 && cause.waits.floor:
		c.fail(n, LastServing, "took the last serving node of the %s out for the signal %s", s, cause.name)
	case len(serving) < l.minServing:
		c.fail(n, Limits, "admitted %s with only %v of the %s serving, and at least %d required", cause.name, serving, s, l.minServing)
	}
}

// usesSlot reports whether one that has waited since then must count this node against maxNodes.
func (n *node) usesSlot(s Scope, since int) bool {
	if s == OfControlPlane && n.last != nil && !n.last.ready() && n.readyAt < since {
		return true
	}
	return n.last.out() && (n.tookSlot[s] || n.outSince < since) && (s == OfControlPlane || n.writtenOffAt < since && !n.last.writtenOff())
}
