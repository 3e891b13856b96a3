package facts

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// ErrPaused is why NVML is not known while its pace is [Paused]. It is not reported as a failure.
var ErrPaused = errors.New("probes are paused during maintenance and driver upgrades; the GPU labels stay as they are")

// Notice is one sign that the machine is going to be serviced.
type Notice struct {
	// ID tells one provider event from another.
	ID string
	// Detail says what it is, in words that stay the same while it lasts.
	Detail string
	// At is when the machine goes down. Zero is now, or not said.
	At time.Time
	// Reboot is set if a reboot settles the event, even while it is still listed.
	Reboot bool
	// Early is set if a reboot ahead of At does so too.
	Early bool
	// Partial is set if other notices of this kind may have gone unread.
	Partial bool
}

// Notices is what one signal's source has to say. It is absent if there is no
// notice, and otherwise holds at least one.
type Notices = Fact[[]Notice]

// StaleError is the failure of a source that had announced events before it.
// Their time comes whether or not the source answers again.
type StaleError struct {
	Err  error
	Last []Notice
}

func (e StaleError) Error() string { return e.Err.Error() }

func (e StaleError) Unwrap() error { return e.Err }

// CloudNotices are the provider's announcements. A kind that this cloud does not have is absent.
type CloudNotices struct {
	// Preemption is a spot notice or a scale-in: the machine is being taken away.
	Preemption Notices
	// Maintenance are events that take the machine down, however far ahead.
	Maintenance Notices
	Rebalance   Notices
}

// HostSignals are the signs in the host's files.
type HostSignals struct {
	RebootRequired Notices
	Shutdown       Notices
	// Files holds the user's own signals, by name.
	Files map[string]Notices
}

func (h HostSignals) parts() []anyFact {
	all := []anyFact{h.RebootRequired, h.Shutdown}
	for _, name := range slices.Sorted(maps.Keys(h.Files)) {
		all = append(all, h.Files[name])
	}
	return all
}
