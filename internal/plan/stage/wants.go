package stage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/state"
)

// Wants is the work that the plan needs done, once its changes have landed.
// The results come back as facts. What is no longer wanted is stopped.
type Wants struct {
	// Probes are the gates to test. Join sorts them by name.
	Probes []gate.Gate
	Slot   *SlotClaim
	// Release is a claim that has just ended.
	Release *SlotClaim
	Drain   *DrainOrder
	// Reboot is the id of the boot to end.
	Reboot string
	NVML   facts.Pace
}

func (w Wants) join(other Wants) Wants {
	return Wants{
		Probes: slices.Concat(w.Probes, other.Probes), NVML: max(w.NVML, other.NVML),
		Slot: cmp.Or(w.Slot, other.Slot), Release: cmp.Or(w.Release, other.Release), Drain: cmp.Or(w.Drain, other.Drain),
		Reboot: cmp.Or(w.Reboot, other.Reboot),
	}
}

// Looking returns the work that only looks, and so may be done for a plan that does not land.
func (w Wants) Looking() Wants { return Wants{Probes: w.Probes, NVML: w.NVML} }

// Probe asks for the results that these gates need.
func (w *Wants) Probe(gates []gate.Gate) {
	for _, g := range gates {
		if g.Target != nil {
			w.Probes = append(w.Probes, g)
		}
	}
}

// Untested reports whether one of the probes has yet to give its first result.
func (w Wants) Untested(results map[string]facts.Fact[facts.Probe]) bool {
	return slices.ContainsFunc(w.Probes, func(g gate.Gate) bool { return results[g.Name].State() == facts.Pending })
}

// DrainOrder asks for the eviction of a node's pods.
type DrainOrder struct {
	UID   types.UID
	Allow config.DrainAllow
	// Wait and WaitSelector pick the pods that are left to finish, and SkipSelector those that stay.
	Wait                       config.DrainWait
	WaitSelector, SkipSelector config.Selector
	// Preempted is set if the machine is being taken away, so that neither a pod's work nor its local data can be saved by leaving it there.
	Preempted bool
	// Taints have kept new pods away from the node since about Since.
	Taints []corev1.Taint
	Since  time.Time
	// Request holds the digests of the requests that the drain answers.
	Request string
}

// ID changes whenever an earlier result would no longer do. It is empty for nil.
func (o *DrainOrder) ID() string {
	if o == nil {
		return ""
	}
	return fmt.Sprint(*o)
}

// SlotClaim is a node's request to be let into maintenance.
type SlotClaim struct {
	Node string
	UID  types.UID
	// Claim is state.Maintenance.Claim, as the Node has it.
	Claim string
	// Out is set if the node is out already, for another cause.
	Out bool
	// Needs holds those of the causes that wait. Room for any one of them gets a grant.
	Needs []Need
}

// Need is the budgets that must all have room for a cause, in the order in which their slots are taken.
type Need = []state.Budget

// ID differs between any two claims that could get different answers.
func (c SlotClaim) ID() string { return fmt.Sprint(c) }
