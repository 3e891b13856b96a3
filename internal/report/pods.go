package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nodemark/nodemark/internal/config"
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
	name := cmp.Or(h.Setting, string(config.SettingBehind(h.Hold))) // an older record has none
	switch h.Hold {
	case facts.ListForbidden:
		return "the agent may not list pods; it needs list on pods and create on pods/eviction, which the chart's value drain.enabled grants"
	case facts.EvictionForbidden:
		return "the agent may not evict pods; it needs create on pods/eviction, which the chart's value drain.enabled grants"
	case facts.Unmanaged:
		return "no controller would replace it; delete it, or add unmanaged to " + name
	case facts.EmptyDir:
		return "its emptyDir data would be lost; delete it, or add emptydir to " + name
	case facts.WouldReturn:
		return "came during the maintenance and tolerates the cordon, so it would come back; narrow its tolerations, or move it"
	case facts.EvictionRefused:
		return "eviction refused: " + h.Detail
	case facts.EvictionFailing:
		return "eviction keeps failing: " + h.Detail
	case facts.Overdue:
		return "still terminating long after its grace period; look at its finalizers and the kubelet"
	case facts.DoNotDisrupt:
		return "left to finish, since it has " + h.Detail + "; to go on now, remove that annotation or delete it"
	case facts.RunningJob:
		return "left to finish, since it is a Job's; to go on now, suspend the Job or take jobs out of " + name
	case facts.WaitSelected:
		return "left to finish, since " + name + " is " + h.Detail + "; to go on now, change its labels or delete it"
	case facts.Critical:
		return "critical, so it goes after the others"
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
