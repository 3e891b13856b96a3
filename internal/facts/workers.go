package facts

import "time"

// Slot is the answer of the fleet's limits to a claim.
type Slot struct {
	// For names the claim, its group and its limits. A grant is good for no other.
	For     string
	Granted bool
	// Out and Serving count the group's other nodes, as far as the claim's limits needed. They come with a grant.
	Out, Serving int
	// Until is when a grant that has not been used lapses.
	Until time.Time
}

// Pace is how often NVML may be probed.
type Pace int

// The paces, from the quickest.
const (
	Usual  Pace = iota
	Slow        // every five minutes
	Paused      // not at all: the fact is a failure, so its labels stay
)
