// Package plan makes every decision. It does no I/O and keeps no state: the
// same settings, facts, Node and time always give the same Plan.
package plan

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// gatherTime is how long after the start the first write waits for the
// sources, so that a new node is labelled and opened by one patch.
const gatherTime = time.Second

// Plan is what should happen to a Node now.
type Plan struct {
	// Node is the Node as it should be, apart from its conditions.
	Node *corev1.Node
	// Changes lead from the given Node to that one.
	Changes []marks.Change
	// Rebuilt is set if the record was lost or damaged, and Node has a new one.
	Rebuilt bool
	// Conditions are those that have to be written, once the changes have landed.
	Conditions []corev1.NodeCondition
	// Events tell of the changes, once they have landed.
	Events []Event
	// Problems hold for as long as they are listed.
	Problems []Event
	// GPUFault is set while a GPU is unhealthy or missing.
	GPUFault bool
	Wants    Wants
	// WakeAt is when time alone will change the plan. Zero is never.
	WakeAt time.Time
}

// Event is something that people should hear of.
type Event struct {
	Warning bool   `json:"-"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Make plans the next write. It modifies none of its arguments.
func Make(cfg config.Config, f facts.Facts, node *corev1.Node, now time.Time) (Plan, error) {
	p := &pass{cfg: cfg, facts: f, node: node, now: now}
	p.readRecord()
	p.judgeGPUs()
	p.plan.GPUFault = p.gpus.fault != ""
	p.lasting = p.lastingMarks()
	maintenance := p.maintenance()
	readiness := p.readiness(p.lasting.startup)
	p.plan.Wants.NVML = p.nvmlPace(stateOf(maintenance.record))

	urgent := maintenance.moved || p.plan.Wants.Slot != nil || p.plan.Wants.Drain != nil
	if until := f.Started.Add(gatherTime); readiness.undecided() && p.within(f.Started, until) && !urgent {
		return Plan{Node: node, Wants: Wants{Probes: p.plan.Wants.Probes, NVML: p.plan.Wants.NVML}, GPUFault: p.plan.GPUFault, WakeAt: until}, nil
	}

	out := marks.Merge(node, p.record, marks.Intent{
		Marks: slices.Concat(p.fromOtherReleases(), p.lasting.marks, p.gpuFaultTaint(), readiness.marks, maintenance.marks),
		Lift:  readiness.lift,
		Adopt: cfg.Adopt.Patterns,
		Allow: p.allow,
	})
	if p.rebuilt && len(out.Changes) == 0 && !p.mayWrite(recordName, nil) {
		p.problem("ChangeDelayed", "The %s keeps being removed or damaged, so nodemark rebuilds it less and less often", recordName)
		return Plan{Node: node, Problems: p.plan.Problems, GPUFault: p.plan.GPUFault, Wants: p.plan.Wants, WakeAt: p.plan.WakeAt}, nil
	}
	p.plan.Rebuilt = p.rebuilt
	out.Record.Maintenance, out.Record.Memory = maintenance.record, p.memory
	if err := p.writeRecord(out); err != nil {
		return Plan{}, err
	}
	if out.Node.Annotations[marks.Owned] == "" { // or it would be taken for lost
		metav1.SetMetaDataAnnotation(&out.Node.ObjectMeta, marks.Owned, marks.EmptyRecord)
	}
	p.plan.Node, p.plan.Changes = out.Node, out.Changes

	p.reportObstacles(out)
	p.reportReadiness(readiness, out)
	p.reportMaintenance(maintenance, out)
	return p.plan, nil
}

// pass holds the inputs of one call to Make, and collects its Plan.
type pass struct {
	cfg    config.Config
	facts  facts.Facts
	node   *corev1.Node
	now    time.Time
	record marks.Record
	// damaged is the text of a record that could not be read.
	damaged *string
	// rebuilt is set if record is what could be saved of a lost or damaged one.
	rebuilt bool
	gpus    gpuHealth
	lasting lasting

	memory marks.Memory // for the new record
	plan   Plan
}

// within reports whether now is in the span. Testing both ends keeps a clock
// that was set back from stretching a wait.
func (p *pass) within(from, until time.Time) bool {
	return !p.now.Before(from) && p.now.Before(until)
}

// reached reports whether t has come. If not, it asks for a new plan then.
func (p *pass) reached(t time.Time) bool {
	p.wakeAt(t)
	return !p.now.Before(t)
}

// wakeAt asks for a new plan at t, at the latest.
func (p *pass) wakeAt(t time.Time) {
	if t.After(p.now) && (p.plan.WakeAt.IsZero() || t.Before(p.plan.WakeAt)) {
		p.plan.WakeAt = t
	}
}

func (p *pass) event(reason, format string, args ...any) {
	p.plan.Events = append(p.plan.Events, Event{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (p *pass) warning(reason, format string, args ...any) {
	p.plan.Events = append(p.plan.Events, Event{Warning: true, Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (p *pass) problem(reason, format string, args ...any) {
	if e := (Event{Warning: true, Reason: reason, Message: fmt.Sprintf(format, args...)}); !slices.Contains(p.plan.Problems, e) {
		p.plan.Problems = append(p.plan.Problems, e)
	}
}

// remember sets a key of a map of the memory, which is nil while it is empty.
func remember[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
