package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// Faults says in one line what is wrong with the GPUs. It is empty if nothing is.
func Faults(faults []state.Finding) string {
	var sentences []string
	for _, f := range faults {
		sentences = append(sentences, fault(f))
	}
	return state.OneLine(strings.Join(sentences, "; "))
}

func fault(f state.Finding) string {
	gone := func(from string) string {
		return fmt.Sprintf("GPU %s is gone from %s (if that is meant, annotate the Node with %s=%d)", strings.Join(f.Subjects, ", "), from, marks.AcceptGPUCount, f.Remaining)
	}
	switch {
	case f.Reason == state.GoneFromBus:
		return gone("the PCI bus")
	case f.Reason == state.GoneFromDriver:
		return gone("the driver's list")
	case f.Detail == "":
		return "A GPU is unhealthy: the details were lost with the record"
	}
	return "GPU " + cmp.Or(strings.Join(f.Subjects, " or "), "at an unknown address") + " is unhealthy: " + f.Detail
}

// HealthChange tells of GPU faults that have come, changed or gone.
func HealthChange(was, now []state.Finding) []Event {
	switch {
	case slices.EqualFunc(was, now, state.Finding.Same):
		return nil
	case len(now) == 0:
		return []Event{normal("GPUHealthy", "The fault has cleared: %s", Faults(was))}
	}
	return []Event{warning("GPUUnhealthy", "%s", Faults(now))}
}

// GPUCountOutdated tells of an accepted count that is lower than the number of GPUs.
func GPUCountOutdated(accepted, listed int) Event {
	return warning("GPUCountOutdated", "The annotation %s accepts %d GPUs, but the node has %d. Remove it, or a drop to %[2]d will go unnoticed",
		marks.AcceptGPUCount, accepted, listed)
}

// GPUProbesPaused tells of a label of the GPU operator that has long kept the GPUs from being checked.
func GPUProbesPaused(label string, since time.Time) Event {
	return warning("GPUProbesPaused", "The GPUs have not been checked since %s, because the Node has the label %s. "+
		"If the GPU operator has finished or given up, set that label back", since.UTC().Format(time.RFC3339), label)
}
