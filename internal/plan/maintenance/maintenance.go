// Package maintenance is the fifth stage of the plan: it takes the node out of
// service for as long as there is a cause, and brings it back.
package maintenance

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan/gates"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/state"
)

// Input is all that the stage depends on.
type Input struct {
	Config  config.Config
	Request state.Request
	Node    *corev1.Node
	// Serves is set if the node serves now.
	Serves bool
	Owned  marks.Ownership
	// Machine and GPUFaults are what the signals are read from, besides the Node.
	Machine   facts.Machine
	GPUFaults []state.Finding
	Slot      facts.Fact[facts.Slot]
	Drain     facts.Fact[facts.Drain]
	// Closed are the gates that keep the node from returning.
	Closed  gates.Closed
	Backoff stage.Backoff
	Earlier state.Servicing
	Now     time.Time
}

// Output says where the maintenance stands.
type Output struct {
	stage.Output
	State  state.Servicing
	Causes []state.Cause
	// Blockers are what the node waits for now. Those of State may be older.
	Blockers []state.Blocker
	// HoldCondition is set if the Node's condition should wait for an answer that is on its way.
	HoldCondition bool
}

// Plan takes the maintenance as far as it can go now.
func Plan(in Input) Output {
	r := &run{Input: in}
	r.findCauses()
	was := in.Earlier.Maintenance
	switch {
	case in.Request.Never:
	case len(r.causes) > 0:
		r.enter()
	case was.Phase.IsOut():
		r.leave()
	}

	out, m := r.out, r.next
	if m.Phase != state.InService {
		out.Marks = append(out.Marks, ours(marks.Mark{ID: marks.Label(marks.MaintenanceState), Value: string(m.Phase)}))
	}
	if was.Claim != "" && was.Claim != m.Claim {
		out.Wants.Release = in.slotClaim(was.Claim, nil)
	}
	out.Wants.NVML = in.nvmlPace(m.Phase)

	if m.Blockers = state.Dated(out.Blockers, was.Blockers, in.Now); r.recordedBlockersStand() {
		m.Blockers = was.Blockers
	}
	if (r.unsure || r.awaitsSignal()) && marks.Condition(in.Node, marks.ConditionMaintenance).Reason == m.Phase.Reason() {
		out.HoldCondition = true
	}
	out.State.Maintenance = m
	return out
}

// run collects the result of one call of Plan. Only its methods change anything, and never the Input.
type run struct {
	Input
	causes []cause
	next   state.Maintenance
	// unsure is set while an answer is on its way that may change what the node waits for.
	unsure bool
	out    Output
}

// recordedBlockersStand reports whether new blockers are not worth a patch: after a
// restart, while the workers have yet to answer, or if a new setting only ends the wait sooner.
func (r *run) recordedBlockersStand() bool {
	was, now := r.Earlier.Maintenance, r.out.Blockers
	if r.next.Phase != was.Phase || len(now) == 0 || len(was.Blockers) == 0 || now[0].Kind != was.Blockers[0].Kind {
		return false
	}
	sameCauses := r.next.Action == was.Action && slices.Equal(r.next.Causes, was.Causes)
	return r.unsure || sameCauses && now[0].Kind == state.OnLoadBalancers && now[0].Until.Before(was.Blockers[0].Until)
}

// leave ends a maintenance that has no cause left, or holds the exclusion until the gates pass.
func (r *run) leave() {
	r.out.Wants.Probe(r.Config.ReadinessGates) // even when they pass, so that this stays known until the patch has landed
	if len(r.Closed) == 0 {
		return
	}
	m := r.Earlier.Maintenance
	m.Phase, m.Causes, m.Answered, m.Action, m.Cordoned = state.Recovering, nil, nil, "", false
	r.next, r.out.Blockers, r.unsure = m, r.Closed.Blockers(), r.Closed.Unknown()
	if r.Config.MaintenanceExcludeLB && !m.ExcludedAt.IsZero() {
		r.want(exclusion())
	}
}

func (r *run) want(mark marks.Mark) { r.out.Marks = append(r.out.Marks, ours(mark)) }

func ours(mark marks.Mark) marks.Mark {
	mark.Source = marks.SourceMaintenance
	return mark
}

// nvmlPace keeps probes out of the way of work on the GPUs: an open NVML blocks a reset.
func (in Input) nvmlPace(phase state.Phase) facts.Pace {
	switch {
	case !phase.IsOut() || phase == state.Recovering:
		return facts.Usual
	case len(in.GPUFaults) > 0:
		return facts.Slow // or the fault could never clear
	default:
		return facts.Paused
	}
}
