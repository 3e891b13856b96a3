// Package health is the first stage of the plan: it finds what is wrong with the machine.
package health

import (
	"cmp"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/state"
)

var errUpgrading = errors.New("the NVIDIA driver is being upgraded")

// Input is all that the stage depends on.
type Input struct {
	Machine facts.Machine
	Node    *corev1.Node
	// FaultTaint is the taint of a node with a GPU fault. Without a key there is none.
	FaultTaint marks.Mark
	Earlier    state.Health
	Now        time.Time
}

// Output holds the findings, and the taint that follows from them.
type Output struct {
	stage.Output
	State state.Health
	// Probe is NVML's answer, if it can be trusted.
	Probe facts.Fact[facts.NVML]
	// Accepted is what has become of the annotation marks.AcceptGPUCount.
	Accepted Accepted
	// LongPause is the label, as key=value, that has held the probes back for longer than any upgrade should.
	LongPause string
}

// Plan judges the GPUs.
func Plan(in Input) Output {
	out := Output{Probe: in.Machine.NVML, Accepted: readAccepted(in.Node)}
	if label := pausingLabel(in.Node); label != "" {
		out.pause(in, label)
		if _, known := out.Probe.Get(); known {
			out.Probe = facts.Fail[facts.NVML](errUpgrading) // it may have met a driver that was half unloaded
		}
	}
	out.State.CheckedBoot = in.checkedBoot(out.Probe)
	boot, _ := in.Machine.BootID.Get()
	g := gpus{bus: in.Machine.GPUs, probe: out.Probe, accepted: out.Accepted.Count, earlier: in.Earlier, bootID: cmp.Or(boot, in.Node.Status.NodeInfo.BootID)}
	var missing, unlisted []state.Finding
	out.State.GPUs, missing = g.onBus()
	complete := !g.bus.Unknown() && len(missing) == 0
	out.State.NVMLAccepted = g.stillAccepted(complete)
	out.State.NVMLCount, unlisted = g.inDriver(complete, out.State.NVMLAccepted)
	if len(unlisted) == 0 {
		out.Accepted.Exceeded = g.exceeding()
	}

	gone := slices.Concat(missing, unlisted)
	found := slices.Concat(gone, g.unhealthy(gone))
	for _, f := range found {
		f.Check, f.Since, f.BootID = state.CheckGPU, state.Timestamp(in.Now), g.bootID
		if i := slices.IndexFunc(in.Earlier.Findings, f.Same); i >= 0 {
			was := in.Earlier.Findings[i]
			was.Remapping, was.UUID = f.Remapping, f.UUID // an earlier release has not recorded them
			f = was
		}
		out.State.Findings = append(out.State.Findings, f)
	}
	for _, f := range in.Earlier.Findings {
		if f.Check != state.CheckGPU { // a later release's, which nothing here can say is over
			out.State.Findings = append(out.State.Findings, f)
		}
	}
	if taint := in.FaultTaint; taint.Key != "" && len(found) > 0 {
		taint.Source = marks.SourceGPUFault
		out.Marks = []marks.Mark{taint}
	}
	return out
}

// checkedBoot returns state.Health.CheckedBoot.
func (in Input) checkedBoot(probe facts.Fact[facts.NVML]) string {
	n, known := probe.Get()
	boot, _ := in.Machine.BootID.Get()
	undated := in.Earlier.CheckedBoot == "" && in.Node.Labels[marks.GPUHealth] == marks.Healthy // as after a lost record
	switch {
	case !known && !probe.Unknown():
		return ""
	case n.Checked() || undated:
		return cmp.Or(boot, in.Earlier.CheckedBoot)
	}
	return in.Earlier.CheckedBoot
}
