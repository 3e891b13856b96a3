package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// acceptedGPUCount returns the count that a person has accepted, or -1.
func (p *pass) acceptedGPUCount() int {
	text := p.annotation(marks.AcceptGPUCount)
	count, err := strconv.Atoi(text)
	if err == nil && count >= 0 {
		return count
	}
	if text != "" {
		p.badAnnotation(marks.AcceptGPUCount, "the number of GPUs that the node has now")
	}
	return -1
}

// missingFromBus tells of GPUs that the Node has had and the PCI bus no longer has.
func (p *pass) missingFromBus(accepted int) []string {
	p.memory.GPUs = p.record.GPUs
	if p.facts.GPUs.Unknown() {
		return p.recordedFaults(goneFromBus)
	}
	gpus, _ := p.facts.GPUs.Get()
	var present []string
	for _, g := range gpus {
		present = append(present, g.Address)
	}
	// Only the count decides, because addresses can change with a reboot.
	if len(present) >= len(p.record.GPUs) || len(present) == accepted {
		p.memory.GPUs = present
		return nil
	}
	gone := slices.DeleteFunc(slices.Clone(p.record.GPUs), func(address string) bool { return slices.Contains(present, address) })
	return fewerGPUs(gone, goneFromBus, len(present))
}

// missingFromDriver tells of GPUs that are on the bus, and that the driver has
// listed and no longer does. whole is unknown while the bus lacks a GPU.
func (p *pass) missingFromDriver(probe facts.Fact[facts.NVML], whole facts.Fact[[]facts.GPU], accepted int) []string {
	p.memory.NVMLCount = p.record.NVMLCount
	if probe.State() == facts.Off {
		p.memory.NVMLCount = 0
		return nil
	}
	if probe.Unknown() || p.facts.GPUs.Unknown() {
		return p.recordedFaults(goneFromDriver)
	}
	n, _ := probe.Get()
	gpus, _ := p.facts.GPUs.Get()
	listed := len(n.Devices)
	if listed < min(p.record.NVMLCount, facts.CountForNVML(gpus)) && listed != accepted {
		return fewerGPUs(unseenByNVML(gpus, n), goneFromDriver, listed)
	}
	// A GPU that is missing from the bus has to come back to the list too.
	if !whole.Unknown() {
		p.memory.NVMLCount = listed
	}
	if 0 <= accepted && accepted < listed && listed <= len(gpus) {
		p.problem("GPUCountOutdated", "The annotation %s accepts %d GPUs, but the node has %d. Remove it, or a drop to %[2]d will go unnoticed",
			marks.AcceptGPUCount, accepted, listed)
	}
	return nil
}

// acceptedFromDriver returns the count that the driver may list though the bus
// has more. It outlasts the annotation, until the driver lists more or all.
func (p *pass) acceptedFromDriver(probe facts.Fact[facts.NVML], whole facts.Fact[[]facts.GPU], accepted int) *int {
	was := p.record.NVMLAccepted
	if probe.Unknown() || whole.Unknown() {
		return was
	}
	n, probed := probe.Get()
	gpus, _ := whole.Get()
	switch listed := len(n.Devices); {
	case !probed || listed >= facts.CountForNVML(gpus):
		return nil
	case listed == accepted:
		return &accepted
	case was != nil && listed > *was:
		return nil
	}
	return was
}

func fewerGPUs(gone []string, where string, left int) []string {
	return []string{fmt.Sprintf("GPU %s%s (if that is meant, annotate the Node with %s=%d)", strings.Join(gone, ", "), where, marks.AcceptGPUCount, left)}
}
