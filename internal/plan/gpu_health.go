package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

var (
	errUnseen    = errors.New("NVML does not see the GPU")
	errMissing   = errors.New("a GPU is missing")
	errUpgrading = errors.New("the NVIDIA driver is being upgraded")
)

const unhealthy = "unhealthy"

// The record holds one sentence for each fault. These parts tell which check
// wrote a sentence, so that it can stand for as long as that check has no answer.
const (
	betweenFaults  = "; "
	goneFromBus    = " is gone from the PCI bus"
	goneFromDriver = " is gone from the driver's list"
	isUnhealthy    = " is unhealthy: "
)

// gpuHealth is the judgement on the node's GPUs.
type gpuHealth struct {
	// machine is the Machine for the labels to describe. While a GPU is
	// missing, the GPUs are unknown in it, so that their labels stay.
	machine facts.Machine
	// held is set while a GPU is silent on a Node that has been described with
	// it. What the other GPUs say could differ from that.
	held bool
	// fault says what is wrong, or was when last seen.
	fault string
	// label is the value of gpu.health.
	label facts.Fact[string]
}

func (p *pass) judgeGPUs() {
	h := gpuHealth{machine: p.facts.Machine}
	accepted := p.acceptedGPUCount()
	missing := p.missingFromBus(accepted)
	if len(missing) > 0 && !p.facts.GPUs.Unknown() {
		h.machine.GPUs = facts.Fail[[]facts.GPU](errMissing)
		if h.machine.NVML.State() == facts.Absent {
			h.machine.NVML = facts.Fail[facts.NVML](errMissing)
		}
	}

	probe := p.facts.NVML
	if _, known := probe.Get(); known && driverUpgrading(p.node) {
		probe = facts.Fail[facts.NVML](errUpgrading) // it may have met a driver that was half unloaded
	}
	unlisted := p.missingFromDriver(probe, h.machine.GPUs, accepted)
	p.memory.NVMLAccepted = p.acceptedFromDriver(probe, h.machine.GPUs, accepted)

	faults := strings.Join(slices.Concat(missing, unlisted, p.deviceFaults(probe)), betweenFaults)
	h.fault, h.label = oneLine(faults), facts.Then(probe, allHealthy)
	if faults != "" {
		h.label = facts.Of(unhealthy)
	} else if h.label.Unknown() && p.record.Marks[marks.Label(marks.GPUHealth)].Value == unhealthy {
		h.label = facts.None[string]() // the fault is over, though not every GPU is known to be well
	}
	h.held = p.record.Owns(marks.Label(marks.GPUProduct)) && p.anyGPUSilent()
	switch was := p.record.GPUFault; {
	case faults != "" && faults != was:
		p.warning("GPUUnhealthy", "%s", h.fault)
	case faults == "" && was != "":
		p.event("GPUHealthy", "The fault has cleared: %s", oneLine(was))
	}
	p.gpus, p.memory.GPUFault = h, faults
}

// anyGPUSilent reports whether the probe has nothing of a GPU that the Node should have.
func (p *pass) anyGPUSilent() bool {
	n, _ := p.facts.NVML.Get()
	return len(n.Devices) < p.memory.NVMLCount || slices.ContainsFunc(n.Devices, func(d facts.Device) bool { return !d.Answered() })
}

// allHealthy is known only if the probe has vouched for every GPU.
func allHealthy(n facts.NVML) facts.Fact[string] {
	if len(n.Devices) == 0 || slices.ContainsFunc(n.Devices, func(d facts.Device) bool { return d.Doubt() != nil }) {
		return facts.Fail[string](errUnseen)
	}
	return facts.Of("healthy")
}

// recordedFaults returns the recorded sentences that have the given part.
func (p *pass) recordedFaults(part string) []string {
	return slices.DeleteFunc(strings.Split(p.record.GPUFault, betweenFaults), func(s string) bool { return !strings.Contains(s, part) })
}

// deviceFaults returns the faults that the probe found, and the recorded ones of GPUs that it could not judge.
func (p *pass) deviceFaults(probe facts.Fact[facts.NVML]) []string {
	recorded := p.recordedFaults(isUnhealthy)
	if probe.Unknown() {
		return recorded
	}
	n, _ := probe.Get()
	gpus, _ := p.facts.GPUs.Get()
	unseen := unseenByNVML(gpus, n)
	var faults []string
	for _, d := range n.Devices {
		// A GPU that cannot be opened has no address, but the bus knows which are not accounted for.
		candidates := unseen
		if address, known := d.Address.Get(); known {
			candidates = []string{address}
		}
		if d.Fault != "" {
			faults = append(faults, "GPU "+cmp.Or(strings.Join(candidates, " or "), "at an unknown address")+isUnhealthy+d.Fault)
		} else if d.Doubt() != nil {
			faults = append(faults, naming(recorded, candidates)...)
		}
	}
	slices.Sort(faults)
	return slices.Compact(faults)
}

// naming returns the sentences that name one of the addresses.
func naming(sentences, addresses []string) []string {
	return slices.DeleteFunc(slices.Clone(sentences), func(s string) bool {
		return !slices.ContainsFunc(strings.Fields(s), func(word string) bool { return slices.Contains(addresses, word) })
	})
}

// unseenByNVML returns the addresses of the GPUs on the bus that no device of the probe has.
func unseenByNVML(gpus []facts.GPU, n facts.NVML) []string {
	var unseen []string
	for _, g := range gpus {
		if g.NeedsNVML() && !slices.ContainsFunc(n.Devices, func(d facts.Device) bool { address, _ := d.Address.Get(); return address == g.Address }) {
			unseen = append(unseen, g.Address)
		}
	}
	return unseen
}

func (p *pass) gpuFaultTaint() []marks.Mark {
	taint := p.cfg.GPUFaultTaint
	if taint.Key == "" || p.gpus.fault == "" {
		return nil
	}
	taint.Source = marks.SourceGPUFault
	return []marks.Mark{taint}
}
