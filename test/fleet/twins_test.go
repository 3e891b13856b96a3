package fleet

import (
	"testing"

	"github.com/nodemark/nodemark/test/internal/rig"
)

func TestTwoAgentsOnOneNodeBackOffAndStillFollowARequest(t *testing.T) {
	f := newFleet(t)
	m := f.add(nil)
	m.enter()
	twin := *m
	m.tap.Reset()
	twin.start("NODEMARK_MAINTENANCE_TAINT=example.com/other:NoSchedule", "NODEMARK_MAINTENANCE_ACTION=cordon")
	t.Cleanup(twin.kill)

	for _, agent := range []*rig.Agent{m.agent, twin.agent} {
		_, err := agent.AwaitLog(t.Context(), `ChangeDelayed.*Look for a second agent`)
		f.must(err)
	}
	if patches := len(m.tap.Requests(rig.Request.IsNodePatch)); patches > 40 {
		t.Errorf("they sent %d patches before both had paused", patches)
	}
	m.annotate(request, "")
	if node := m.awaitState(""); node.Spec.Unschedulable || len(node.Spec.Taints) > 0 || node.Labels[exclusion] != "" {
		t.Errorf("the Node is left with %v, %v", node.Spec, node.Labels)
	}
}
