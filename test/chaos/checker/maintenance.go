package checker

import (
	"slices"
)

const preemption = "preemption"

// urgent reports whether the Node shows a cause that waits for nothing.
func (v *version) urgent() bool { return v.Annotations[RequestKey] == "force" || v.has(scaleInTaint) }

func (v *version) requested() bool { return v.Annotations[RequestKey] == "true" }

func (v *version) updating() bool { return v.Annotations[UpdaterKey] == "drain-rendered-2" }

// judgeCauses requires that a patch acts on every cause that its agent knew of.
func (c *Checker) judgeCauses(n *node, was, now *version) {
	inMaintenance := now.state() != "" && now.state() != "recovering"
	switch {
	case was.Annotations[RequestKey] == "never":
		if now.state() != "" {
			c.fail(n, NoWaiting, "is %s in spite of never", now.state())
		}
	case was.urgent() && (!inMaintenance || !now.out()), (was.requested() || was.updating()) && !inMaintenance:
		c.fail(n, NoWaiting, "wrote the Node, and left it in the state %q in spite of a cause", now.state())
	case n.Preempted && !c.reprieved && slices.Contains(was.record.causes, preemption) && !slices.Contains(now.record.causes, preemption):
		c.fail(n, UnknownStays, "dropped a preemption that the cloud has not withdrawn")
	case inMaintenance && now.out() && (was.excluded() && !now.excluded() || was.has(maintenanceTaint) && !now.has(maintenanceTaint)):
		c.fail(n, UnknownStays, "lifted the exclusion or the taint, and is still %s", now.state())
	}
}

// judgeEntry holds an entry into maintenance against the limits. It reports whether MinServing applied.
//
// An agent counts some time before it patches. What others did in between without
// asking cannot be held against it, so whatever came after it began to wait is not.
func (c *Checker) judgeEntry(n *node, was, now *version) bool {
	if was.state() == "" {
		n.pendingSince = c.totals.Versions
	}
	if was.out() || !now.out() {
		return false
	}
	c.totals.Entries++
	if !now.excluded() || !now.has(maintenanceTaint) {
		c.fail(n, NoWaiting, "is %s without the exclusion and the taint", now.state())
	}
	maxNodes, minServing := n.limits(was, now)
	n.outSince, n.tookSlot = c.totals.Versions, maxNodes > 0
	if maxNodes+minServing > 0 {
		c.totals.Limited++
	}

	var out, serving []string
	for name, other := range c.nodes {
		if other == n || other.Group != n.Group {
			continue
		}
		if other.last.out() && (other.tookSlot || other.outSince < n.pendingSince) {
			out = append(out, name)
		}
		if other.last.serves() || other.droppedAt > n.pendingSince {
			serving = append(serving, name)
		}
	}
	switch {
	case maxNodes > 0 && len(out) >= maxNodes:
		c.fail(n, Limits, "went out beside %v, with at most %d allowed", out, maxNodes)
	case minServing > 0 && len(serving) == 0 && !was.requested():
		c.fail(n, LastServing, "took the last serving node out for a signal")
	case len(serving) < minServing:
		c.fail(n, Limits, "left only %v serving, with at least %d required", serving, minServing)
	}
	return minServing > 0
}

// limits returns the loosest limits among the causes. One that does not show on the Node waits for both.
func (n *node) limits(was, now *version) (maxNodes, minServing int) {
	if was.urgent() || n.Preempted && slices.Contains(now.record.causes, preemption) {
		return 0, 0
	}
	maxNodes, minServing = n.MaxNodes, n.MinServing
	if was.updating() {
		maxNodes = 0
	}
	if !was.requested() {
		minServing = max(1, minServing)
	}
	if was.excluded() {
		minServing = 0
	}
	return maxNodes, minServing
}
