// Package readiness is the last stage of the plan: it lifts the startup taints
// when their gates pass, and says whether the node is ready.
package readiness

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan/gates"
	"github.com/nodemark/nodemark/internal/plan/rules"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/state"
)

// Input is all that the stage depends on.
type Input struct {
	Config config.Config
	Node   *corev1.Node
	// Unjudged is set if no agent has said yet whether the node is ready.
	Unjudged bool
	Owned    marks.Ownership
	Taints   []rules.StartupTaint
	Gates    gates.Output
	// Pending are the sources that have not finished their first attempt.
	Pending []string
	Probes  map[string]facts.Fact[facts.Probe]
	BootID  facts.Fact[string]
	Earlier state.Readiness
	Now     time.Time
}

// Output holds the startup taints to add, as its marks, and those to lift.
type Output struct {
	stage.Output
	State state.Readiness
	Lift  []string
	// Closed are the gates of the settings and of all the taints that do not pass.
	Closed gates.Closed
	// Overdue are the keys of the taints that have stayed for long enough to warn of.
	Overdue []string
	// Reason is that of the condition marks.ConditionReady. It is empty if there is no news, and the condition stands.
	Reason string
}

// Plan decides on each startup taint.
func Plan(in Input) Output {
	out := Output{Closed: in.Gates.Ready, State: state.Readiness{ClosedSince: map[string]time.Time{}, ReadyInBoot: in.Earlier.ReadyInBoot}}
	// Once a node has been ready, only the continuous mode has reason to go on probing.
	tainted := slices.ContainsFunc(in.Taints, func(t rules.StartupTaint) bool { return marks.HasTaint(in.Node, t.Key) })
	if tainted || in.condition().Status != corev1.ConditionTrue || in.Config.ReadinessMode == config.ModeContinuous {
		out.Wants.Probe(in.Config.ReadinessGates)
	}
	if in.Gates.Rebooted {
		out.Wants.Probe(in.Gates.All)
	}
	held := false
	for _, t := range in.Taints {
		held = out.decideTaint(in, t) || held
	}

	var blockers []state.Blocker
	out.Reason, blockers = in.judge(out.Closed, held, out.Wants.Untested(in.Probes))
	if out.State.Blockers = state.Dated(blockers, in.Earlier.Blockers, in.Now); out.Reason == "" {
		out.State.Blockers = in.Earlier.Blockers
	}
	if boot, known := in.BootID.Get(); known && out.Reason == state.ReasonReady {
		out.State.ReadyInBoot = boot
	}
	return out
}

// judge returns the condition's reason, and what the node waits for. held is set if a
// startup taint stays, and untested while a probe has yet to give its first result.
func (in Input) judge(closed gates.Closed, held, untested bool) (reason string, blockers []state.Blocker) {
	was, waiting := in.condition().Status, len(in.Pending) > 0 || untested
	switch {
	case was == corev1.ConditionTrue && in.Gates.Rebooted && len(closed) > 0: // a verdict does not outlive its boot
		return state.ReasonGateClosed, closed.Blockers()
	case !held && (was == corev1.ConditionTrue && !closed.Failing() || len(closed) == 0 && !waiting):
		return state.ReasonReady, nil
	case waiting && !in.Unjudged && (was == corev1.ConditionFalse || !closed.Failing()):
		return "", nil // a restart is no news of the node
	case len(in.Pending) > 0 && in.Unjudged:
		for _, source := range in.Pending {
			blockers = append(blockers, state.Blocker{Kind: state.OnSource, Object: source})
		}
		return state.ReasonDetecting, blockers
	case len(closed) > 0 && in.Unjudged && (untested || !closed.Suspect()):
		return state.ReasonDetecting, closed.Blockers()
	case len(closed) > 0:
		return state.ReasonGateClosed, closed.Blockers()
	case !waiting:
		return state.ReasonTaintRemains, nil
	}
	return "", nil
}

func (in Input) condition() corev1.NodeCondition {
	return marks.Condition(in.Node, marks.ConditionReady)
}
