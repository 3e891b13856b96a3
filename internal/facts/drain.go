package facts

import "slices"

// Drain is how far the eviction of the node's pods has come.
type Drain struct {
	Done bool
	// Left are the pods that are still there, in the order of [Holds].
	Left []HeldPods
	// KeptVolumes counts the claims of the pods that stay for good.
	KeptVolumes int
}

// HeldPods are pods that are still on the node for one reason. The Node's record stores them.
type HeldPods struct {
	// Detail is a budget's name, the API server's words, or the annotation or selector that protects the pods.
	Detail string `json:"detail,omitempty"`
	// Hold is empty for the last group, which counts the pods of the reasons that are not listed.
	Hold Hold `json:"hold,omitempty"`
	// Names are the first few of the pods, each with its namespace. More counts the others.
	More  int      `json:"more,omitempty"`
	Names []string `json:"names,omitempty"`
	// Setting is the one that holds the pods, as the user wrote it. The plan adds it.
	Setting string `json:"setting,omitempty"`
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
	DoNotDisrupt       Hold = "do-not-disrupt"
	RunningJob         Hold = "job"
	WaitSelected       Hold = "wait-selector"
	DisruptionBudget   Hold = "disruption-budget"
	EvictionRetrying   Hold = "eviction-retrying"
	EvictionUnanswered Hold = "eviction-unanswered"
	Terminating        Hold = "terminating"
	Critical           Hold = "critical"
)

// Holds returns the holds, those that need a person first.
func Holds() []Hold {
	return slices.Concat(stuckHolds(), protectedHolds(), []Hold{DisruptionBudget, EvictionRetrying, EvictionUnanswered, Terminating, Critical})
}

func stuckHolds() []Hold {
	return []Hold{ListForbidden, EvictionForbidden, Unmanaged, EmptyDir, WouldReturn, EvictionRefused, EvictionFailing, Overdue}
}

func protectedHolds() []Hold { return []Hold{DoNotDisrupt, RunningJob, WaitSelected} }

// Protected reports whether these pods are left to finish.
func (h HeldPods) Protected() bool { return slices.Contains(protectedHolds(), h.Hold) }

// Stuck reports whether only a person can get these pods off the node.
func (h HeldPods) Stuck() bool { return slices.Contains(stuckHolds(), h.Hold) }
