// Package stage holds what the stages of the plan have in common. A stage is a
// pure function from its own Input to its state and an Output.
package stage

import (
	"slices"
	"strings"
	"time"

	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/marks"
)

// Output is what a stage asks of the agent.
type Output struct {
	Marks []marks.Mark
	Wants Wants
	// WakeAt is when time alone will change the stage's answer. Zero is never.
	WakeAt time.Time
}

// Wake asks for a new plan at t at the latest, unless that has passed.
func (o *Output) Wake(now, t time.Time) {
	if t.After(now) {
		o.WakeAt = Earlier(o.WakeAt, t)
	}
}

// Join adds up outputs. Of two marks with one ID, the later wins.
func Join(outputs ...Output) Output {
	var all Output
	for _, o := range outputs {
		all = Output{Marks: append(all.Marks, o.Marks...), Wants: all.Wants.join(o.Wants), WakeAt: Earlier(all.WakeAt, o.WakeAt)}
	}
	slices.SortFunc(all.Wants.Probes, func(a, b gate.Gate) int { return strings.Compare(a.Name, b.Name) })
	all.Wants.Probes = slices.CompactFunc(all.Wants.Probes, func(a, b gate.Gate) bool { return a.Name == b.Name })
	return all
}

// Earlier returns the earlier of two times, of which zero is never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Within reports whether now is in the span that starts at from. Testing both
// ends keeps a clock that was set back from stretching a wait.
func Within(now, from time.Time, span time.Duration) bool {
	return !now.Before(from) && now.Before(from.Add(span))
}
