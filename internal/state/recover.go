package state

import (
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/servicing"
)

// Recover is Of for whoever is going to write the record. It rebuilds one that
// is lost or damaged, and forgets a maintenance that was ended by hand.
func Recover(cfg config.Config, node *corev1.Node, now time.Time) Node {
	n := Of(node)
	switch {
	case n.Damage != nil:
		n.Record, n.Rebuilt = salvage(cfg, n, now), true
	case n.Missing:
		// On a Node that no agent has judged yet, keys under our prefix are a node group's.
		if r := salvage(cfg, n, now); len(r.Owned) > 0 && (!n.Unjudged() || r.Maintenance.Phase != InService) {
			n.Record, n.Rebuilt = r, true
		}
	case n.Record.Maintenance.Unattended:
		n.Record.Maintenance.Unattended = false
		if n.labelledPhase() == InService {
			// An exclusion or cordon that is there now is someone else's.
			n.Record.Maintenance = Maintenance{}
			maps.DeleteFunc(n.Record.Owned, func(_ marks.ID, e marks.Entry) bool { return e.Source == marks.SourceMaintenance })
		}
	}
	return n
}

// salvage builds a record of the marks that nobody but nodemark has a reason to write.
func salvage(cfg config.Config, n Node, now time.Time) Record {
	r := Record{Owned: marks.Ownership{}}
	own := func(id marks.ID, source string) {
		if value := id.On(n.Node); value != nil && strings.HasPrefix(id.Key, marks.Prefix) {
			r.Owned[id] = marks.Entry{Source: source, Value: *value}
		}
	}
	for _, key := range marks.DetectedLabels() {
		own(marks.Label(key), SourceOf(key))
	}
	own(marks.Label(marks.ServicingSignal), marks.SourceServicing)
	own(cfg.GPUFaultTaint.ID, marks.SourceGPUFault)
	if n.Labels[marks.GPUHealth] == marks.Unhealthy {
		r.Findings = []Finding{{Check: CheckGPU, Reason: Unhealthy}}
	}
	if phase := n.labelledPhase(); phase != InService {
		own(marks.Label(marks.MaintenanceState), marks.SourceMaintenance)
		own(cfg.MaintenanceTaint.ID, marks.SourceMaintenance)
		r.Maintenance = Maintenance{Phase: phase, Since: Timestamp(now), BootID: n.Status.NodeInfo.BootID}
		if phase != Recovering {
			// These stand only until the annotation or the signal's source says otherwise.
			r.Maintenance.Causes = []string{servicing.Annotation, n.Labels[marks.ServicingSignal]}
		}
		if phase.IsOut() && marks.IsExcluded(n.Node) {
			r.Maintenance.ExcludedAt = Timestamp(now)
		}
	}
	return r
}

// SourceOf returns the source under which the record lists one of marks.DetectedLabels.
func SourceOf(key string) string {
	switch key {
	case marks.CPUCount, marks.CPUVendor, marks.CPULevel:
		return facts.SourceCPU
	case marks.MemoryGiB:
		return facts.SourceMemory
	case marks.GPUVendor, marks.GPUType, marks.GPUCount, marks.GPUMixed:
		return facts.SourcePCI
	case marks.GPUProduct, marks.GPUMemoryMiB, marks.GPUFamily, marks.GPUMIG, marks.GPUDriver, marks.GPUCUDA, marks.GPUHealth:
		return facts.SourceNVML
	default:
		return facts.SourceCloud
	}
}

// After returns the Node that a merge has made of n, with its new record on it,
// so that both go in one patch. A damaged record is moved aside.
func (n Node) After(merged marks.Outcome, stages Stages) (Node, error) {
	next := Node{Node: merged.Node, Record: n.Record}
	next.Record.Owned, next.Record.Stages = merged.Owned, stages
	if n.Damage != nil {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, marks.OwnedDamaged, n.Annotations[marks.Owned])
	}
	return next, next.Record.WriteTo(next.Node, marks.Owned)
}
