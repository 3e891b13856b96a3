package checker

import "slices"

// The states that the rules name.
const (
	pending    = "pending"
	settling   = "settling"
	draining   = "draining"
	drained    = "drained"
	rebooting  = "rebooting"
	recovering = "recovering"
)

func hasDrain(state string) bool { return state == draining || state == drained || state == rebooting }

// judgeState requires that the state after a patch follows from the admitted causes, and is true.
func (c *Checker) judgeState(n *node, was, now *version) {
	state, listed := now.state(), now.record.causes
	admitted := listed.admitted()
	switch {
	case now.marks[stateLabel] != state:
		c.fail(n, TrueState, "shows the state %q, and has %q on record", now.marks[stateLabel], state)
	case state == rebooting && was.state() == rebooting && now.record.reboot.sent && !was.never(listed):
		c.judgeHold(n, was, now)
		return
	case len(admitted) > 0 != (now.out() && state != recovering), !now.out() && len(listed) > 0 != (state == pending):
		c.fail(n, Causes, "is in the state %q with %d causes, %d of them admitted", state, len(listed), len(admitted))
	case hasDrain(state) != (admitted.action() >= drains) && state != settling, state == rebooting && admitted.action() != reboots:
		c.fail(n, Causes, "is in the state %q, which is not what the admitted causes ask for", state)
	case state == recovering && !was.out():
		c.fail(n, Causes, "is recovering, and was not out")
	}

	// An updater's pod must be able to come back.
	tainting := slices.ContainsFunc(admitted, func(c cause) bool { return c.name != updater })
	c.judgeNeed(n, was, now, exclusion, len(admitted) > 0)
	c.judgeNeed(n, was, now, maintenanceTaint, tainting)
	c.judgeNeed(n, was, now, cordon, admitted.action() >= cordons)
	if was.out() && len(admitted) == 0 {
		c.judgeReturn(n, was, now)
	}
}

// judgeNeed requires that a mark of maintenance is on if the admitted causes need it, and else off.
func (c *Checker) judgeNeed(n *node, was, now *version, mark string, needed bool) {
	refusable := n.Policed && mark != exclusion
	// A repair backs off, and a refused change is tried again later.
	waits := now.state() == settling && slices.Contains(now.record.blockers, "mark") && (was.out() || refusable)
	mayWait := now.state() == recovering && !was.never(now.record.causes) && (!was.gatesOpen() || !was.reported())
	switch {
	case needed && now.on(mark):
	case needed && was.on(mark):
		c.fail(n, UnknownStays, "lifted the %s, and is still %s", mark, now.state())
	case needed:
		if !waits && (mark != cordon || !n.uncordoned) {
			c.fail(n, TrueState, "is %s without the %s", now.state(), mark)
		}
	case !now.on(mark) || mark != maintenanceTaint && !n.owned[mark]:
	case mark == exclusion && now.state() == recovering, mark == cordon && mayWait:
	case mark == cordon && was.on(cordon) && now.record.causes.admitted().has(updater): // the updater counts on it
	case was.out() && !now.out():
		c.fail(n, TrueState, "ended the maintenance with its %s on", mark)
	case !was.on(mark) || !refusable:
		c.fail(n, Causes, "has its %s on, which no admitted cause asks for", mark)
	}
}

// judgeReturn keeps a node that no cause holds any more out until its gates pass.
func (c *Checker) judgeReturn(n *node, was, now *version) {
	if was.never(now.record.causes) || was.gatesOpen() && (was.reported() || was.boot() == n.outInBoot) {
		return
	}
	switch {
	case now.state() != recovering:
		c.fail(n, Gates, "ended the maintenance behind a closed gate")
	case was.excluded() && !now.excluded(), was.has(cordon) && !now.has(cordon):
		c.fail(n, Gates, "lifted the exclusion or the cordon behind a closed gate")
	case !now.has(cordon) && !now.record.othersCordon && !n.Policed && !was.gatesOpen():
		c.fail(n, Gates, "takes new pods behind a closed gate")
	}
}

// judgeVerdict requires that a node is found ready only behind open gates, and after a reboot only on a new status.
func (c *Checker) judgeVerdict(n *node, was, now *version) {
	before, after := was.record.readyInBoot, now.record.readyInBoot
	if after != before && (after != was.boot() || !was.gatesOpen() || before != "" && !was.reported()) {
		c.fail(n, Gates, "found the node ready in the boot %q, behind a closed gate or in another boot", after)
	}
}
