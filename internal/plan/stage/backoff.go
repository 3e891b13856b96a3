package stage

import (
	"time"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// Backoff tells which changes have to wait, because they were refused or are being fought over.
type Backoff struct {
	History facts.History
	Now     time.Time
}

// Allows reports whether the change may be made now.
func (b Backoff) Allows(c marks.Change) bool { return b.until(c).IsZero() && !b.suspects(c) }

// Undecided reports whether the change waits for a search, with nothing known against it so far.
func (b Backoff) Undecided(c marks.Change) bool {
	return b.suspects(c) && !b.History.WasRefused(c.ID.String(), c.To)
}

func (b Backoff) suspects(c marks.Change) bool { return b.History.IsSuspect(c.ID.String(), c.To) }

// Next returns when the first of the changes that it has vetoed may be made. Zero is never.
func (b Backoff) Next(vetoed []marks.Change) (next time.Time) {
	for _, c := range vetoed {
		next = Earlier(next, b.until(c))
	}
	return next
}

// until returns the end of the change's pause. Zero is none.
func (b Backoff) until(c marks.Change) time.Time {
	refusedUntil := b.History.RefusedUntil(c.ID.String(), c.To, b.Now)
	// However often it is toggled, entering and leaving maintenance is no fight.
	if !refusedUntil.IsZero() || c.Source == marks.SourceMaintenance && !c.Repair {
		return refusedUntil
	}
	return b.History.FoughtUntil(c.ID.String(), c.To, b.Now)
}

// Refusal returns what the API server said to the change, for as long as that holds it back.
func (b Backoff) Refusal(c marks.Change) (message string, refused bool) {
	name := c.ID.String()
	held := b.suspects(c) || !b.History.RefusedUntil(name, c.To, b.Now).IsZero()
	return b.History.Refusals[name].Message, held && b.History.WasRefused(name, c.To)
}
