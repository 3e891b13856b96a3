package fleet

import (
	"net/http"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/internal/fake/fakecloud"
	"github.com/nodemark/nodemark/test/internal/rig"
)

func protected(pod *corev1.Pod) {
	pod.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true"}
}

func critical(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-cluster-critical" }

func (f *fleet) patchPod(name, patch string, subresources ...string) {
	f.Helper()
	_, err := f.client.CoreV1().Pods(f.name).Patch(f.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
	f.must(err)
}

func TestADrainLeavesProtectedPodsToFinishAndCriticalOnesForLast(t *testing.T) {
	f := newFleet(t, drainAction, "NODEMARK_DRAIN_WAIT=do-not-disrupt,jobs", "NODEMARK_DRAIN_WAIT_SELECTOR=app=game", "NODEMARK_DRAIN_SKIP_SELECTOR=app=cache")
	m := f.add(nil)
	m.runPod("train", protected)
	m.runPod("report", ownedBy("Job"))
	m.runPod("game")
	m.runPod("cache")
	m.runPod("dns", critical)
	m.runPod("web")

	m.annotate(request, "true")
	m.awaitWaiting("draining", `.*/train \(left to finish.*/report \(left to finish.*/game \(left to finish`)
	f.wantEvicted("web")

	f.endPod("web")
	f.endPod("game")
	f.patchPod("report", `{"status": {"phase": "Succeeded"}}`, "status")
	before := m.awaitWaiting("draining", `its pods to leave: \w+/train \(left to finish, since it has karpenter.sh/do-not-disrupt=true; [^)]*\); \w+/dns \(critical[^)]*\)$`)
	m.tap.Reset()
	m.awaitRequests(2, isPodList)
	if after := m.awaitState("draining"); after.ResourceVersion != before.ResourceVersion || len(m.tap.Requests(isEviction)) > 0 {
		t.Errorf("while it waited, the agent sent %v", m.tap.Requests(func(rig.Request) bool { return true }))
	}
	events, err := m.Events(t.Context())
	f.must(err)
	for _, e := range events {
		if e.Reason == "DrainBlocked" {
			t.Errorf("a wait raised the Warning %q", e.Message)
		}
	}

	f.patchPod("train", `{"metadata": {"annotations": null}}`)
	m.awaitWaiting("draining", `.*/train \(terminating\); \w+/dns \(critical`)
	f.wantEvicted("train")
	f.endPod("train")
	m.awaitWaiting("draining", `its pods to leave: \w+/dns \(terminating\)$`)
	f.endPod("dns")
	m.awaitState("drained")
	f.wantEvicted()
}

func TestOnlyAPreemptionsDrainWaitsForNoPod(t *testing.T) {
	f := newFleet(t, drainAction)
	announce := f.putOnCloud()
	m := f.add(nil)
	m.runPod("train", protected)
	m.runPod("dns", critical)
	announce(fakecloud.Reboot)
	m.annotate(request, "force")
	m.await(rig.HasLabel("nodemark.io/servicing-signal", "cloud-maintenance"))
	m.awaitWaiting("draining", `.*/train \(left to finish`)
	f.wantEvicted()

	announce(fakecloud.Preemption)
	m.awaitWaiting("draining", `.*/dns, \w+/train \(terminating\)$`)
	f.endPod("train")
	f.endPod("dns")
	m.awaitState("drained")
}

func TestADrainTakesBackTheEvictionOfAPodThatGainsProtection(t *testing.T) {
	f := newFleet(t, drainAction)
	m := f.add(nil)
	m.runPod("train")
	var recalled atomic.Bool
	m.tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if isEviction(requestOf(r)) {
			defer func() { recalled.Store(r.Context().Err() != nil) }()
		}
		api.ServeHTTP(w, r)
	})
	f.hangEvictions("train")
	m.annotate(request, "true")
	m.awaitWaiting("draining", `.*/train \(eviction not answered yet`)

	f.patchPod("train", `{"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}`)
	m.awaitWaiting("draining", `.*/train \(left to finish`)
	f.eventually(func() error { return unless(recalled.Load(), "the eviction is still open") })
	f.wantEvicted()
}
