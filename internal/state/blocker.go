package state

import (
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
)

// Blocker is something that a node waits for. Here and in its parts, the fields are in the record's order, which is sorted.
type Blocker struct {
	Budget Budget `json:"budget,omitzero"`
	// Detail is why a gate is closed, or the error that keeps a worker from its job.
	Detail string `json:"detail,omitempty"`
	// For names the causes that wait, if it is only they and the node is out already.
	For  []string    `json:"for,omitempty"`
	Kind BlockerKind `json:"kind"`
	// Object names the source, gate, window, group label or mark that is waited for.
	Object string           `json:"object,omitempty"`
	Pods   []facts.HeldPods `json:"pods,omitempty"`
	Since  time.Time        `json:"since,omitzero"`
	// Until is when the wait ends by itself.
	Until time.Time `json:"until,omitzero"`
}

// BlockerKind says what kind of thing is waited for.
type BlockerKind string

// The kinds of blocker.
const (
	OnSource        BlockerKind = "source"
	OnGate          BlockerKind = "gate"
	OnWindow        BlockerKind = "window"
	OnSlot          BlockerKind = "slot"
	OnGroup         BlockerKind = "group"
	OnMark          BlockerKind = "mark"
	OnRemoval       BlockerKind = "removal"
	OnCordon        BlockerKind = "cordon"
	OnLoadBalancers BlockerKind = "load-balancers"
	OnPods          BlockerKind = "pods"
)

// Budget says how many nodes of a group may be out.
type Budget struct {
	Cooldown time.Duration `json:"cooldownNanos,omitempty"`
	// The limits count the Nodes whose label GroupLabel is Group, or lacks it
	// if Group is empty. Without a GroupLabel they count all Nodes.
	Group      string `json:"group,omitempty"`
	GroupLabel string `json:"groupLabel,omitempty"`
	// Limits holds those of each cause that waits. Room under any one of them gets a grant.
	Limits []Limits `json:"limits,omitempty"`
}

// Limits are the most nodes in maintenance and the fewest left serving. Zero is no limit.
type Limits struct {
	MaxNodes   int `json:"maxNodes,omitempty"`
	MinServing int `json:"minServing,omitempty"`
}

// Allow reports whether a node may go out, beside that many others that are out and that serve.
func (l Limits) Allow(out, serving int) bool {
	return (l.MaxNodes == 0 || out < l.MaxNodes) && serving >= l.MinServing
}

// Dated returns the blockers with their starts: as among the earlier ones, or else now.
func Dated(blockers, earlier []Blocker, now time.Time) []Blocker {
	dated := slices.Clone(blockers)
	for i, b := range dated {
		dated[i].Since = Timestamp(now)
		if j := slices.IndexFunc(earlier, func(e Blocker) bool { return e.Kind == b.Kind && e.Object == b.Object }); j >= 0 {
			dated[i].Since = earlier[j].Since
		}
	}
	return dated
}
