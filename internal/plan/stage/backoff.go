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
func (b Backoff) Allows(c marks.Change) bool { return b.until(c).IsZero() }

// Next returns when the first of the changes that it has vetoed may be made. Zero is never.
func (b Backoff) Next(vetoed []marks.Change) (next time.Time) {
	for _, c := range vetoed {
		next = Earlier(next, b.until(c))
	}
	return next
}

// until returns when the change may be made. Zero is now.
func (b Backoff) until(c marks.Change) time.Time {
	refusedUntil := b.History.RefusedUntil(c.ID.String(), c.To, b.Now)
	// However often it is toggled, entering and leaving maintenance is no fight.
	if !refusedUntil.IsZero() || c.Source == marks.SourceMaintenance && !c.Repair {
		return refusedUntil
	}
	return b.History.FoughtUntil(c.ID.String(), c.To, b.Now)
}

// Refusal returns what the API server said to the change, until it is time to try again.
func (b Backoff) Refusal(c marks.Change) (message string, refused bool) {
	return b.History.Refusals[c.ID.String()].Message, !b.History.RefusedUntil(c.ID.String(), c.To, b.Now).IsZero()
}
