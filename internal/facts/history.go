package facts

import (
	"time"

	"k8s.io/utils/ptr"
)

// History is how a writer's recent changes have fared, by the name of their mark.
type History struct {
	Writes   map[string]Streak
	Refusals map[string]Refusal
	// Suspects holds the values of a refused patch, while the search for those at fault goes on.
	Suspects map[string]*string
	// Record is the record that the writer last left on the Node.
	Record string
	// Overwrites counts the patches that replaced another writer's record on the same grounds.
	Overwrites Streak
}

// FoughtUntil returns when a value that keeps having to be written may be written again. Zero is now.
func (h History) FoughtUntil(name string, to *string, now time.Time) time.Time {
	return h.Writes[name].foughtUntil(to, now)
}

// OverwriteFoughtUntil returns when another writer's record may be replaced again on these grounds. Zero is now.
func (h History) OverwriteFoughtUntil(grounds string, now time.Time) time.Time {
	return h.Overwrites.foughtUntil(&grounds, now)
}

// RefusedUntil returns when a value that was refused may be tried again. Zero is now.
func (h History) RefusedUntil(name string, to *string, now time.Time) time.Time {
	return h.Refusals[name].pause(to, now, 1, 2*time.Second)
}

// WasRefused reports whether the value was refused when it was last tried.
func (h History) WasRefused(name string, to *string) bool {
	r, refused := h.Refusals[name]
	return refused && ptr.Equal(r.To, to)
}

// IsSuspect reports whether the value has to wait for a search.
func (h History) IsSuspect(name string, to *string) bool {
	suspect, searched := h.Suspects[name]
	return searched && ptr.Equal(suspect, to)
}

// Refusal is the API server's no to one change.
type Refusal struct {
	Streak
	Message string
}

// streakGap is the quiet time that ends a Streak.
const streakGap = 10 * time.Minute

// Streak counts how often in a row one mark was to be given one value. That is
// what a fight looks like; a mark that follows the machine goes back and forth.
type Streak struct {
	To    *string // nil for a removal
	Count int
	Last  time.Time
}

// Over reports whether the streak has ended. A clock that was set back ends it too.
func (s Streak) Over(now time.Time) bool {
	return now.Sub(s.Last) > streakGap || now.Before(s.Last)
}

// Add returns the streak after one more change.
func (s Streak) Add(to *string, now time.Time) Streak {
	if s.Over(now) || !ptr.Equal(s.To, to) {
		s.Count = 0
	}
	return Streak{To: to, Count: s.Count + 1, Last: now}
}

func (s Streak) foughtUntil(to *string, now time.Time) time.Time {
	const freeWrites = 4
	return s.pause(to, now, freeWrites, 500*time.Millisecond)
}

// pause returns the end of the pause that holds up one more change to that value, if
// there is one. The pauses start at the count from, and double.
func (s Streak) pause(to *string, now time.Time, from int, first time.Duration) time.Time {
	if s.Count < from || s.Over(now) || !ptr.Equal(s.To, to) {
		return time.Time{}
	}
	const enoughDoublings, longest = 16, 5 * time.Minute
	if until := s.Last.Add(min(first<<min(s.Count-from, enoughDoublings), longest)); now.Before(until) {
		return until
	}
	return time.Time{}
}
