// Package gates is the fourth stage of the plan: it gets a verdict from each readiness gate.
package gates

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan/rules"
	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/state"
)

// Input is all that the stage depends on.
type Input struct {
	Config config.Config
	Facts  facts.Facts
	// Node is the Node as it is, and Upcoming as the earlier stages will leave it.
	Node, Upcoming *corev1.Node
	// UnknownLabels holds the keys of labels that may yet come.
	UnknownLabels marks.Patterns
	StartupTaints []rules.StartupTaint
	Health        state.Health
	// Maintenance is the one that the node would return from.
	Maintenance state.Maintenance
}

// Output holds the gates that are closed, for each thing that gates hold back.
type Output struct {
	// Ready are those of the settings.
	Ready Closed
	// Return are the same for a node that is out, where a report from before a reboot does not count.
	Return Closed
	// Taints has an entry for each startup taint that is on the Node or may come back, unless it is frozen.
	Taints map[string]Closed
	// Broken are the gates that only a person can open.
	Broken Closed
}

// Plan asks the gates. It wants no probes: the stage that goes by a verdict asks for those.
func Plan(in Input) Output {
	common := gate.Input{
		Facts: in.Facts, Node: in.Node, GPUFault: report.Faults(in.Health.GPUFaults()),
		Outlook: gate.Outlook{Node: in.Upcoming, Unknown: in.UnknownLabels, Transient: in.transientTaints()},
	}
	out := Output{Ready: check(in.Config.ReadinessGates, common), Taints: map[string]Closed{}}
	out.Broken = out.Ready.of(gate.Broken)
	if in.Maintenance.Phase.IsOut() {
		returning := common
		returning.LastBoot = in.Maintenance.BootID
		out.Return = check(in.Config.ReadinessGates, returning)
	}
	for _, t := range in.StartupTaints {
		guarded := common
		if guarded.Guards = guards(in.Node, t); len(guarded.Guards) > 0 && !t.Frozen {
			out.Taints[t.Key] = check(t.Gates, guarded)
			out.Broken = append(out.Broken, out.Taints[t.Key].of(gate.Broken)...)
		}
	}
	return out
}

func check(gates []gate.Gate, in gate.Input) Closed {
	var closed Closed
	for _, g := range gates {
		if v := g.Check(in); !v.Passed() {
			closed = append(closed, Verdict{g.Name, v, v.Kind == gate.Unknown && in.Facts.Probes[g.Name].Err() == nil})
		}
	}
	return closed
}

func (in Input) transientTaints() marks.Patterns {
	keys := marks.Patterns{in.Config.MaintenanceTaint.Key, in.Config.GPUFaultTaint.Key}
	for _, t := range in.StartupTaints {
		keys = append(keys, t.Key)
	}
	return keys
}

// guards returns the taints with that key that are on the Node, or else the one that may come.
func guards(node *corev1.Node, t rules.StartupTaint) []corev1.Taint {
	present := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(on corev1.Taint) bool { return on.Key != t.Key })
	if len(present) == 0 && t.Returns {
		return []corev1.Taint{{Key: t.Key, Effect: corev1.TaintEffectNoSchedule}}
	}
	return present
}
