package state

import (
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/openjson"
)

// Health is the state of the health stage.
type Health struct {
	// GPUs are the PCI addresses of the GPUs that the Node should have.
	GPUs []string `json:"gpus,omitempty"`
	// NVMLCount is how many of them the driver should list.
	NVMLCount int `json:"nvmlCount,omitempty"`
	// NVMLAccepted is a count that a person has accepted, though the PCI bus has more.
	NVMLAccepted *int `json:"nvmlAccepted,omitempty"`
	// CheckedBoot is the last boot in which a probe had an answer of every GPU.
	CheckedBoot string `json:"gpuBootID,omitempty"`
	// PausedSince is when the GPU operator's labels began to hold the probes back.
	PausedSince time.Time `json:"nvmlPausedSince,omitzero"`
	// Findings stand for as long as their check has no newer answer.
	Findings []Finding `json:"findings,omitempty"`
}

// CheckGPU is the check of the GPUs, on the PCI bus and through NVML.
const CheckGPU = "gpu"

// Finding is something that a check has found wrong with the machine.
type Finding struct {
	Check  string `json:"check"`
	Reason Reason `json:"reason"`
	// Subjects are PCI addresses: of each GPU that is gone, or of each that may be the unhealthy one.
	Subjects []string `json:"subjects,omitempty"`
	// Detail is what the probe said of an unhealthy GPU. It is empty if the record was lost.
	Detail string `json:"detail,omitempty"`
	// Remapping and UUID are set if a row remapping is part of the fault. MIG hides that from later probes.
	Remapping facts.Remapping `json:"remapping,omitempty"`
	UUID      string          `json:"uuid,omitempty"`
	// Remaining counts the GPUs that are not gone.
	Remaining int `json:"remaining,omitempty"`
	// Since and BootID say when it was first seen, if that is known.
	Since  time.Time `json:"since,omitzero"`
	BootID string    `json:"bootID,omitempty"`

	unknown openjson.Unknown
}

// Reason says what kind of thing was found.
type Reason string

// The reasons of the check CheckGPU.
const (
	GoneFromBus    Reason = "gone-from-bus"
	GoneFromDriver Reason = "gone-from-driver"
	Unhealthy      Reason = "unhealthy"
)

// Same reports whether two findings say the same, whenever they were first seen.
func (f Finding) Same(other Finding) bool {
	return f.Check == other.Check && f.Reason == other.Reason && slices.Equal(f.Subjects, other.Subjects) &&
		f.Detail == other.Detail && f.Remaining == other.Remaining
}

// GPUFaults returns the findings of CheckGPU, each of which is a fault.
func (h Health) GPUFaults() []Finding {
	return slices.DeleteFunc(slices.Clone(h.Findings), func(f Finding) bool { return f.Check != CheckGPU })
}

// Found returns the GPU faults that have this reason.
func (h Health) Found(reason Reason) []Finding {
	return slices.DeleteFunc(h.GPUFaults(), func(f Finding) bool { return f.Reason != reason })
}
