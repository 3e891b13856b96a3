package report

import (
	"fmt"
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/state"
)

// pods names the pods that a drain has left, and why.
func pods(left []facts.HeldPods) string {
	var parts []string
	for _, held := range left {
		names := strings.Join(held.Names, ", ")
		if held.More > 0 {
			names = strings.TrimSpace(fmt.Sprintf("%s and %d more", names, held.More))
		}
		why := hold(held)
		if names != "" && why != "" {
			why = " (" + why + ")"
		}
		parts = append(parts, names+why)
	}
	return state.OneLine(strings.Join(parts, "; "))
}

func hold(h facts.HeldPods) string {
	switch h.Hold {
	case facts.ListForbidden:
		return "the agent may not list pods; it needs list on pods and create on pods/eviction, which the chart's value drain.enabled grants"
	case facts.EvictionForbidden:
		return "the agent may not evict pods; it needs create on pods/eviction, which the chart's value drain.enabled grants"
	case facts.Unmanaged:
		return "no controller would replace it; delete it, or add unmanaged to NODEMARK_DRAIN_ALLOW"
	case facts.EmptyDir:
		return "its emptyDir data would be lost; delete it, or add emptydir to NODEMARK_DRAIN_ALLOW"
	case facts.WouldReturn:
		return "came during the maintenance and tolerates the cordon, so it would come back; narrow its tolerations, or move it"
	case facts.EvictionRefused:
		return "eviction refused: " + h.Detail
	case facts.EvictionFailing:
		return "eviction keeps failing: " + h.Detail
	case facts.Overdue:
		return "still terminating long after its grace period; look at its finalizers and the kubelet"
	case facts.DisruptionBudget:
		return strings.TrimSpace("held by the disruption budget " + h.Detail)
	case facts.EvictionRetrying:
		return "eviction failed and will be tried again"
	case facts.EvictionUnanswered:
		return "eviction not answered yet; if that lasts, look at the admission webhooks on pods/eviction"
	default:
		return string(h.Hold)
	}
}
