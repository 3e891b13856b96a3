package checker

// limits are the most nodes out and the fewest left serving. Zero is no limit.
type limits struct{ maxNodes, minServing int }

// limits returns those of a cause. MinServing holds back only a node that serves, or would but for its own maintenance.
func (n *node) limits(c cause, v *version) (l limits) {
	if c.waits.maxNodes {
		l.maxNodes = n.MaxNodes
	}
	if c.waits.minServing && v.fit() && (!v.excluded() || n.owned[exclusion]) {
		if l.minServing = n.MinServing; c.waits.floor {
			l.minServing = max(1, l.minServing)
		}
	}
	return l
}

// judgeAdmissions holds each cause that a patch has admitted against its own limits.
func (c *Checker) judgeAdmissions(n *node, was, now *version, admitted causes) {
	if len(was.record.causes.admitted()) == len(was.record.causes) {
		n.waitingSince = c.totals.Versions
	}
	entry := !was.out() && now.out()
	if entry {
		n.outSince, n.tookSlot, n.outInBoot, n.uncordoned = c.totals.Versions, false, was.boot(), false
	}
	if was.lost() && was.out() && was.state() != recovering {
		return // which of its causes had been admitted was lost with the record
	}
	for _, cause := range admitted {
		l := n.limits(cause, now)
		if c.totals.Admissions++; l != (limits{}) {
			c.totals.Limited++
		}
		c.judgeRoom(n, cause, l)
		n.tookSlot = n.tookSlot || l.maxNodes > 0
		if entry && l.minServing > 0 {
			n.droppedAt = 0 // it had to count the others, and they it
		}
	}
}

// judgeRoom counts the others of the group.
//
// An agent counts some time before it patches. What others did in between without
// asking cannot be held against it, so whatever came after it began to wait is not.
func (c *Checker) judgeRoom(n *node, cause cause, l limits) {
	var out, serving []string
	for name, other := range c.nodes {
		if other == n || other.Group != n.Group {
			continue
		}
		if other.last.out() && (other.tookSlot || other.outSince < n.waitingSince) {
			out = append(out, name)
		}
		if other.last.serves() || other.droppedAt > n.waitingSince {
			serving = append(serving, name)
		}
	}
	switch {
	case l.maxNodes > 0 && len(out) >= l.maxNodes:
		c.fail(n, Limits, "admitted %s beside %v, with at most %d allowed", cause.name, out, l.maxNodes)
	case l.minServing > 0 && len(serving) == 0 && cause.waits.floor:
		c.fail(n, LastServing, "took the last serving node out for the signal %s", cause.name)
	case len(serving) < l.minServing:
		c.fail(n, Limits, "admitted %s with only %v serving, and at least %d required", cause.name, serving, l.minServing)
	}
}
