package checker

import (
	"maps"
	"slices"
	"strings"
)

// answer names a cause that a reboot is for. A request with another id is another cause.
type answer struct{ name, id string }

func (c cause) answer() answer { return answer{c.name, c.id} }

type storedAnswer struct{ Key, ID string }

func readAnswers(stored []storedAnswer) (all []answer) {
	for _, a := range stored {
		all = append(all, answer{strings.Replace(a.Key, "request:", OwnerPrefix, 1), a.ID})
	}
	return all
}

// reboot is the one that a record has decided on.
type reboot struct {
	boot    string
	answers []answer
	// sent is set if the order has been taken, or may have been.
	sent bool
}

// fulfils reports whether the cause has had its reboot, and so holds nothing.
func (r record) fulfils(c cause) bool {
	return c.action == reboots && slices.Contains(r.rebooted, c.answer())
}

// basis is what a version says for an order to reboot.
type basis struct {
	// boot is the one to end. It is empty unless the state is rebooting.
	boot            string
	asked, admitted []answer
}

func (n *node) basisIn(v *version) (b basis) {
	if v.state() == rebooting {
		b.boot = v.record.reboot.boot
	}
	for _, c := range n.standing(v, v.record.causes) {
		if c.action != reboots {
			continue
		}
		b.asked = append(b.asked, c.answer())
		if admitted, _ := v.record.causes.admitted().find(c.name); admitted.action == reboots {
			b.admitted = append(b.admitted, c.answer())
		}
	}
	return b
}

// Order is an order to reboot, as the helper has heard it.
type Order struct {
	Boot string
	// Taken is set if the helper has agreed, and PodLeft if the node has a pod that a drain must evict.
	Taken, PodLeft bool
}

// HearOrder judges an order by the read that came before it. The budgets were counted when its causes were admitted.
func (c *Checker) HearOrder(name string, o Order) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.nodes[name]
	b := n.basis
	n.basis = basis{}
	due := slices.DeleteFunc(slices.Clone(b.admitted), func(a answer) bool {
		boot, had := n.rebootedIn[a]
		return had && boot != o.Boot
	})
	switch c.totals.Orders++; {
	case len(b.asked) == 0:
		c.fail(n, LiveReboot, "ordered a reboot with no fresh read of a Node on which a cause asks for one")
	case len(b.admitted) == 0:
		c.fail(n, Limits, "ordered a reboot for %v, which no budget has admitted", b.asked)
	case b.boot != o.Boot:
		c.fail(n, LiveReboot, "ordered the end of the boot %s before the Node said so", o.Boot)
	case o.PodLeft:
		c.fail(n, DrainedFirst, "ordered a reboot while a pod is left")
	case len(due) == 0:
		c.fail(n, OneReboot, "ordered a second reboot for %v", b.admitted)
	}
	if !o.Taken {
		return
	}
	for _, a := range due {
		n.rebootedIn[a] = o.Boot
	}
	if n.endedBoot != o.Boot {
		n.endedBoot = o.Boot
		c.totals.Reboots++
	}
}

// RenewSignal is called before reboot-required goes, or the clock jumps by a day. It may then have another reboot.
func (c *Checker) RenewSignal(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.nodes[name].rebootedIn, answer{name: rebootRequired})
}

// excuseReboots forgets those of which the Node can no longer tell. The version is nil if it has been deleted.
func (n *node) excuseReboots(v *version) {
	maps.DeleteFunc(n.rebootedIn, func(a answer, boot string) bool {
		switch {
		case v == nil, v.record.missing && !v.lost():
			return true
		case v.lost(): // the node looks to be on its way to a first reboot, or another signal hides this one
			return !slices.Contains([]string{"", rebooting, recovering}, v.state()) || a.name == rebootRequired && v.marks[signalLabel] != a.name
		default: // a person has ended the maintenance before the machine went down
			return v.never(nil) && v.boot() == boot
		}
	})
}

// judgeFulfilled requires that a cause counts as rebooted only once the boot has changed, or if the record was lost.
func (c *Checker) judgeFulfilled(n *node, was, now *version) {
	for _, a := range now.record.rebooted {
		ended := slices.Contains(was.record.reboot.answers, a) && was.record.reboot.boot != was.boot()
		if !ended && !was.lost() && !slices.Contains(was.record.rebooted, a) {
			c.fail(n, OneReboot, "says that %v has had its reboot, though no boot has ended for it", a)
		}
	}
}

// judgeHold keeps a machine that may be going down as it is, whatever has become of its causes.
func (c *Checker) judgeHold(n *node, was, now *version) {
	for _, mark := range []string{exclusion, maintenanceTaint, cordon} {
		if was.on(mark) && !now.on(mark) {
			c.fail(n, UnknownStays, "lifted the %s after the order to reboot", mark)
		}
	}
}
