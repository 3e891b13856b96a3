package facts

import "time"

// Slot is the answer of the budgets to a claim.
type Slot struct {
	// For names the claim and its needs. A grant is good for no other.
	For     string
	Granted bool
	// Need is the index of the claim's need that the grant is for.
	Need int
	// Until is when a grant that has not been used lapses.
	Until time.Time
}

// Reboot is what has come of the order to reboot.
type Reboot struct {
	Ordered bool
	// Failure says why the last try has failed. With InDoubt, the helper may have taken an order all the same.
	Failure string
	InDoubt bool
}

// Pace is how often NVML may be probed.
type Pace int

// The paces, from the quickest.
const (
	Usual  Pace = iota
	Slow        // every five minutes
	Paused      // not at all: the fact is a failure, so its labels stay
)
