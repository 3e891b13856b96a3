package health

import (
	"cmp"
	"slices"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/state"
)

// gpus is what the checks of the GPUs go by.
type gpus struct {
	bus   facts.Fact[[]facts.GPU]
	probe facts.Fact[facts.NVML]
	// accepted is Accepted.Count.
	accepted int
	earlier  state.Health
}

// unhealthy returns the faults that the probe found, and the earlier ones of GPUs that it could not judge.
func (g gpus) unhealthy() []state.Finding {
	earlier := g.earlier.Found(state.Unhealthy)
	if g.probe.Unknown() {
		return earlier
	}
	n, _ := g.probe.Get()
	unlisted := g.unlisted()
	var found []state.Finding
	for _, d := range n.Devices {
		// A GPU that cannot be opened has no address, but the bus knows which are not accounted for.
		candidates := unlisted
		if address, known := d.Address.Get(); known {
			candidates = []string{address}
		}
		if d.Fault != "" {
			found = append(found, state.Finding{Check: state.CheckGPU, Reason: state.Unhealthy, Subjects: candidates, Detail: d.Fault})
		} else if d.Doubt() != nil {
			found = append(found, about(earlier, candidates)...)
		}
	}
	slices.SortFunc(found, func(a, b state.Finding) int {
		return cmp.Or(slices.Compare(a.Subjects, b.Subjects), cmp.Compare(a.Detail, b.Detail))
	})
	return slices.CompactFunc(found, state.Finding.Same)
}

// about returns the findings that name one of the addresses.
func about(findings []state.Finding, addresses []string) []state.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f state.Finding) bool {
		return !slices.ContainsFunc(f.Subjects, func(subject string) bool { return slices.Contains(addresses, subject) })
	})
}

// unlisted returns the addresses of the GPUs on the bus that no device of the probe has.
func (g gpus) unlisted() []string {
	bus, _ := g.bus.Get()
	n, _ := g.probe.Get()
	var addresses []string
	for _, gpu := range bus {
		if gpu.NeedsNVML() && !slices.ContainsFunc(n.Devices, func(d facts.Device) bool { address, _ := d.Address.Get(); return address == gpu.Address }) {
			addresses = append(addresses, gpu.Address)
		}
	}
	return addresses
}
