package state

import (
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
)

// Blocker is something that a node waits for. Here and in its parts, the fields are in the record's order, which is sorted.
type Blocker struct {
	// Budgets must all have room, for a slot.
	Budgets []Budget `json:"budgets,omitempty"`
	// Detail is why a gate is closed, or the error that keeps a worker from its job.
	Detail string `json:"detail,omitempty"`
	// For holds the keys of the causes that wait, unless the whole maintenance does.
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
	OnPolicy        BlockerKind = "policy"
	OnLimit         BlockerKind = "limit"
	OnRetry         BlockerKind = "retry"
	OnMark          BlockerKind = "mark"
	OnRemoval       BlockerKind = "removal"
	OnCordon        BlockerKind = "cordon"
	OnLoadBalancers BlockerKind = "load-balancers"
	OnRebootHelper  BlockerKind = "reboot-helper"
	OnVolume        BlockerKind = "volume"
	OnUpdater       BlockerKind = "updater"
	OnRequest       BlockerKind = "request"
	OnReboot        BlockerKind = "reboot"
	OnBoot          BlockerKind = "boot"
	OnLateBoot      BlockerKind = "late-boot"
	OnPods          BlockerKind = "pods"
)

// BlockerKinds returns all kinds.
func BlockerKinds() []BlockerKind {
	return []BlockerKind{
		OnSource, OnGate, OnWindow, OnSlot, OnGroup, OnPolicy, OnLimit, OnRetry, OnMark, OnRemoval, OnCordon, OnLoadBalancers, OnPods,
		OnRebootHelper, OnVolume, OnUpdater, OnRequest, OnReboot, OnBoot, OnLateBoot,
	}
}

// Same reports whether two blockers are one wait.
func (b Blocker) Same(other Blocker) bool {
	return b.Kind == other.Kind && b.Object == other.Object && b.Until.Equal(other.Until) && slices.Equal(b.Budgets, other.Budgets)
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
