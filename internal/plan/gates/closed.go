package gates

import (
	"slices"

	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/state"
)

// Verdict is the answer of a gate that is closed.
type Verdict struct {
	Gate string
	gate.Verdict
	// awaited is set if the gate is closed only because its first answer is on its way.
	awaited bool
}

// Closed are the gates that do not pass.
type Closed []Verdict

func (c Closed) of(kinds ...gate.Kind) Closed {
	return slices.DeleteFunc(slices.Clone(c), func(v Verdict) bool { return !slices.Contains(kinds, v.Kind) })
}

// Failing reports whether a gate has been tested and found closed.
func (c Closed) Failing() bool { return len(c.of(gate.Failing, gate.Broken)) > 0 }

// Unknown reports whether a gate could not be tested.
func (c Closed) Unknown() bool { return len(c.of(gate.Unknown)) > 0 }

// Suspect reports whether a gate speaks against a node that is new, or has been worked on.
func (c Closed) Suspect() bool { return len(c.of(gate.Unknown)) < len(c) }

// Awaited counts the gates whose first answer is on its way.
func (c Closed) Awaited() int {
	return len(slices.DeleteFunc(slices.Clone(c), func(v Verdict) bool { return !v.awaited }))
}

// With adds the gates of other. Of two verdicts on one gate the later is kept,
// since one about a taint says more, unless the earlier is Broken.
func (c Closed) With(other Closed) Closed {
	all := slices.Clone(c)
	for _, v := range other {
		switch i := slices.IndexFunc(all, func(had Verdict) bool { return had.Gate == v.Gate }); {
		case i < 0:
			all = append(all, v)
		case all[i].Kind != gate.Broken:
			all[i] = v
		}
	}
	return all
}

// Blockers returns the gates as what a node waits for.
func (c Closed) Blockers() []state.Blocker {
	var blockers []state.Blocker
	for _, v := range c {
		blockers = append(blockers, state.Blocker{Kind: state.OnGate, Object: v.Gate, Detail: state.OneLine(v.Why)})
	}
	return blockers
}
