package maintenance

import (
	"cmp"
	"errors"
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/servicing"
)

// trackReboots remembers the boot that each of a signal's reboot events is to end.
// It returns the signal's notices, without the events that are still listed after their reboot.
func (r *run) trackReboots(s servicing.Signal, reading facts.Notices) (open []facts.Notice) {
	for key, boot := range r.Earlier.Reboots {
		if reading.Unknown() && strings.HasPrefix(key, marks.JoinSource(s.Name, "")) {
			r.out.State.Reboots[key] = boot
		}
	}
	notices, _ := reading.Get()
	if stale, ok := errors.AsType[facts.StaleError](reading.Err()); ok {
		notices = stale.Last
	}
	for _, n := range notices {
		if due := r.dueAt(s, n); n.Reboot && r.Now.Before(due) {
			r.out.Wake(r.Now, due)
		} else if n.Reboot {
			ending := r.bootToEnd(s, n)
			if ending != "" {
				r.out.State.Reboots[marks.JoinSource(s.Name, n.ID)] = ending
			}
			if r.rebooted(s, n, ending) {
				continue
			}
		}
		open = append(open, n)
	}
	return open
}

// bootToEnd returns the boot that a reboot event is to end, if that is known.
func (in Input) bootToEnd(s servicing.Signal, n facts.Notice) string {
	boot, known := in.Machine.BootID.Get()
	if known && !n.Early && in.Now.Before(n.At) {
		return boot // a reboot ahead of its time was some other reboot
	}
	return cmp.Or(in.Earlier.Reboots[marks.JoinSource(s.Name, n.ID)], boot)
}

// rebooted reports whether the reboot that a notice announces has happened.
func (in Input) rebooted(s servicing.Signal, n facts.Notice, ending string) bool {
	boot, known := in.Machine.BootID.Get()
	if !known { // nothing new can be said, so a cause stays one and a settled event stays settled
		return ending != "" && !in.wasCause(s)
	}
	booted, _ := in.Machine.BootTime.Get()
	return ending != boot || !n.At.IsZero() && booted.After(n.At)
}
