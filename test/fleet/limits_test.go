package fleet

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/fake/fakecloud"
	"github.com/nodemark/nodemark/test/internal/rig"
)

func TestWithNoLimitTheAnnotationCostsOnePatchAndNoLease(t *testing.T) {
	m := newFleet(t).addMany(1)[0]
	m.await(rig.HasCondition("NodemarkReady", corev1.ConditionTrue))
	for _, key := range []string{request, "request.nodemark.io/hardware"} {
		before := len(m.tap.Requests(rig.Request.IsNodePatch))
		m.annotate(key, "true")
		m.awaitState("excluded")
		m.await(rig.HasCondition("NodemarkMaintenance", corev1.ConditionTrue))
		if patches := m.tap.Requests(rig.Request.IsNodePatch)[before:]; len(patches) != 1 {
			t.Errorf("entering for %s took the patches %v", key, patches)
		}
		m.annotate(key, "")
		m.await(rig.HasCondition("NodemarkMaintenance", corev1.ConditionFalse))
	}
	m.f.must(m.agent.Stop())
	if requests := m.tap.Requests(isLease); len(requests) > 0 {
		t.Errorf("the agent sent %v", requests)
	}
}

func TestOneNodeKeepsServingWhenAllGetTheSameCloudEvent(t *testing.T) {
	const size = 8
	f := newSoleFleet(t, "NODEMARK_CLOUD=gcp")
	f.binary = shared.lightBinary
	f.must(f.machine.PutOnCloud("gcp", fakecloud.Example("gcp"))) // one simulated service for all
	t.Cleanup(f.machine.Close)
	members, referee := f.addMany(size), f.referee()
	f.machine.Metadata.Announce(fakecloud.Notice{Kind: fakecloud.Stop, At: time.Now().Add(5 * time.Minute)})

	var last, returning *member
	f.eventually(func() error {
		out, _ := referee.now()
		for _, m := range members {
			if out[m.Name] {
				returning = m
			} else {
				last = m
			}
		}
		return unless(len(out) >= size-1, "only %v are out", out)
	})
	last.awaitRequests(1, isLeaseUpdate)
	last.awaitWaiting("pending", "a slot: at least 1 node must be left serving$")

	returning.annotate(request, "never")
	last.awaitState("excluded")
	referee.wantMost(size - 1)
}

func TestAWaiterGoesOnceEnoughOthersServe(t *testing.T) {
	f := newFleet(t, "NODEMARK_MAINTENANCE_MIN_SERVING=2")
	// More than a first page of Nodes that do not serve come first.
	var others []rig.Node
	for i := range 12 {
		node := rig.Node{Client: f.client, Name: fmt.Sprintf("%s-plain-%02d", f.name, i)}
		template := corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}}}
		template.Labels = map[string]string{fleetLabel: f.name}
		f.must(node.Register(t.Context(), template))
		t.Cleanup(func() { f.must(node.Delete(context.Background())) })
		others = append(others, node)
	}
	f.must(others[10].Report(t.Context(), corev1.NodeReady, corev1.ConditionTrue, ""))
	m := f.add(nil)
	m.annotate(request, "true")
	m.awaitWaiting("pending", "a slot: at least 2 nodes must be left serving among those with test/fleet="+f.name)

	f.must(others[11].Report(t.Context(), corev1.NodeReady, corev1.ConditionTrue, ""))
	m.awaitState("excluded")
}

func TestALargeCrowdTakesTurnsAtReadingTheNodes(t *testing.T) {
	f := newFleet(t, "NODEMARK_MAINTENANCE_MAX_NODES=70")
	for i := range 61 {
		node := rig.Node{Client: f.client, Name: fmt.Sprint(f.name, "-plain-", i)}
		f.must(node.Register(t.Context(), corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{fleetLabel: f.name, state: "pending"}}}))
		t.Cleanup(func() { f.must(node.Delete(context.Background())) })
	}
	m, list := f.add(nil), f.gate()
	m.tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if query := r.URL.Query(); query.Has("labelSelector") && !query.Has("resourceVersion") {
			list.pass()
		}
		api.ServeHTTP(w, r)
	})
	m.annotate(request, "true")
	list.awaitReached()
	if text := f.lease().Annotations[ledger]; !strings.Contains(text, `"looking"`) {
		t.Errorf("the agent lists Nodes before it has the turn: %s", text)
	}
	list.open()
	m.awaitState("excluded")
	if text := f.lease().Annotations[ledger]; strings.Contains(text, `"looking"`) {
		t.Errorf("the agent has kept the turn: %s", text)
	}
}

func TestAForcedNodeWaitsForNothingButCounts(t *testing.T) {
	f := newFleet(t, "NODEMARK_MAINTENANCE_MAX_NODES=1")
	holder, forced, waiter := f.add(nil), f.add(nil), f.add(nil)
	holder.enter()
	forced.annotate(request, "force")
	forced.awaitState("excluded")
	holder.annotate(request, "")
	holder.awaitState("")
	waiter.queue()

	forced.annotate(request, "")
	waiter.awaitState("excluded")
}

func TestASlotIsTakenBackOnlyWhenItsNodeIsGone(t *testing.T) {
	f := newFleet(t, "NODEMARK_MAINTENANCE_MAX_NODES=1")
	holder, waiter := f.add(nil), f.add(nil)
	holder.enter()
	holder.kill()
	f.must(holder.Report(t.Context(), corev1.NodeReady, corev1.ConditionUnknown, ""))
	f.must(holder.Update(t.Context(), func(node *corev1.Node) {
		node.Labels[fleetLabel], node.Annotations["nodemark.io/owned"] = f.name+"-moved", "{damaged"
	}))
	waiter.queue()
	before := waiter.awaitState("pending")
	waiter.awaitRequests(1, isLeaseUpdate)
	waiter.awaitRequests(1, isLease)
	if after := waiter.awaitState("pending"); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("the waiter wrote to its Node while nothing changed: %q, then %q", message(before), message(after))
	}

	f.must(holder.Delete(t.Context()))
	waiter.awaitState("excluded")
}

func TestEachGroupHasItsOwnLimits(t *testing.T) {
	f := newSoleFleet(t, "NODEMARK_MAINTENANCE_MAX_NODES=1", "NODEMARK_MAINTENANCE_GROUP_LABEL="+poolLabel)
	f.binary = shared.lightBinary
	upper, lower := map[string]string{poolLabel: "Pool_A"}, map[string]string{poolLabel: "pool_a"}
	f.add(upper).enter()
	f.add(lower).enter()
	empty := f.add(map[string]string{poolLabel: ""})
	empty.annotate(request, "force")
	empty.awaitState("excluded")

	mover, unlabelled := f.add(upper), f.add(nil)
	mover.queue()
	unlabelled.queue()
	unlabelled.awaitWaiting("pending", "a slot: at most 1 node may be in maintenance among those without test/pool")

	f.must(mover.Update(t.Context(), func(node *corev1.Node) { node.Labels[poolLabel] = "b" }))
	mover.awaitState("excluded")
	empty.annotate(request, "")
	unlabelled.awaitState("excluded")
}

func TestAFreedSlotCoolsDown(t *testing.T) {
	for name, free := range map[string]func(*member){
		"given back": func(m *member) { m.annotate(request, "") },
		"taken back": func(m *member) { m.f.must(m.Delete(m.f.Context())) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, "NODEMARK_MAINTENANCE_MAX_NODES=1", "NODEMARK_MAINTENANCE_COOLDOWN=1h")
			holder, waiter := f.add(nil), f.add(nil)
			holder.enter()
			free(holder)
			waiter.queue()
			f.eventually(func() error {
				text := f.lease().Annotations[ledger]
				return unless(strings.Contains(text, `"freed"`) && !strings.Contains(text, `"holders"`), "no slot cools: %s", text)
			})
			waiter.awaitRequests(1, isLease)
			waiter.awaitWaiting("pending", "a slot: .* a cooldown of 1h")

			waiter.kill()
			waiter.start("NODEMARK_MAINTENANCE_COOLDOWN=1s")
			waiter.awaitState("excluded")
		})
	}
}

func TestASignalThatCanWaitWaitsForTheWindow(t *testing.T) {
	window := func(opensIn time.Duration) string {
		opens := time.Now().UTC().Add(opensIn)
		return "NODEMARK_MAINTENANCE_WINDOW=" + opens.Format("15:04") + "-" + opens.Add(2*time.Hour).Format("15:04") + " UTC"
	}
	f := newFleet(t, "NODEMARK_MAINTENANCE_MAX_NODES=2", "NODEMARK_MAINTENANCE_SIGNALS=firmware",
		"NODEMARK_SERVICING_FILES=firmware=/proc/meminfo", window(6*time.Hour)) // a file that every simulated host has
	signalled, asked, _ := f.add(nil), f.add(nil), f.add(nil)
	signalled.awaitWaiting("pending", "the window .* UTC, which opens at ")
	if requests := signalled.tap.Requests(isLease); len(requests) > 0 {
		t.Errorf("outside the window the agent sent %v", requests)
	}
	asked.enter() // a person's request does not wait for it

	signalled.kill()
	signalled.start(window(-time.Hour))
	signalled.awaitState("excluded")
}
