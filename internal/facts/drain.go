package facts

import "slices"

// Drain is how far the eviction of the node's pods has come.
type Drain struct {
	Done bool
	// Left are the pods that are still there, in the order of [Holds].
	Left []HeldPods
}

// HeldPods are pods that are still on the node for one reason. The Node's record stores them.
type HeldPods struct {
	// Detail is a budget's name, or the API server's words.
	Detail string `json:"detail,omitempty"`
	// Hold is empty for the last group, which counts the pods of the reasons that are not listed.
	Hold Hold `json:"hold,omitempty"`
	// Names are the first few of the pods, each with its namespace. More counts the others.
	More  int      `json:"more,omitempty"`
	Names []string `json:"names,omitempty"`
}

// Hold is why a pod is still on a node that is being drained.
type Hold string

// The holds.
const (
	ListForbidden      Hold = "list-forbidden"
	EvictionForbidden  Hold = "eviction-forbidden"
	Unmanaged          Hold = "unmanaged"
	EmptyDir           Hold = "emptydir"
	WouldReturn        Hold = "would-return"
	EvictionRefused    Hold = "eviction-refused"
	EvictionFailing    Hold = "eviction-failing"
	Overdue            Hold = "overdue"
	DisruptionBudget   Hold = "disruption-budget"
	EvictionRetrying   Hold = "eviction-retrying"
	EvictionUnanswered Hold = "eviction-unanswered"
	Terminating        Hold = "terminating"
)

// Holds returns the holds, those that need a person first.
func Holds() []Hold {
	return append(stuckHolds(), DisruptionBudget, EvictionRetrying, EvictionUnanswered, Terminating)
}

func stuckHolds() []Hold {
	return []Hold{ListForbidden, EvictionForbidden, Unmanaged, EmptyDir, WouldReturn, EvictionRefused, EvictionFailing, Overdue}
}

// Stuck reports whether only a person can get these pods off the node.
func (h HeldPods) Stuck() bool { return slices.Contains(stuckHolds(), h.Hold) }
