//go:build e2e

package e2e

import "testing"

func TestMaintenanceKeepsNewPodsOffAndLeavesOnlyItsHistory(t *testing.T) {
	s := newScenario(t)
	before := s.install("")
	running := s.createPod("running", nil)
	s.awaitPod(running, ready)

	s.startMaintenance()
	late := s.createPod("late", nil)
	s.awaitPod(late, keptOffByTaint)
	s.awaitPod(running, ready)

	s.stopMaintenance()
	s.awaitNode(markedLike(before))
	s.awaitPod(late, ready)
}
