package fleet

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/test/internal/rig"
)

const (
	controlPlane = "node-role.kubernetes.io/control-plane"
	poolLabel    = "test/pool"
	groupLabel   = "nodemark.io/maintenance-group"
)

// newPooledFleet returns a fleet whose rules are those of setPools.
func newPooledFleet(t *testing.T, pools map[string]string, settings ...string) *fleet {
	t.Helper()
	f := newFleet(t, settings...)
	f.binary, f.rules = shared.lightBinary, filepath.Join(t.TempDir(), "rules.yaml")
	f.settings = append(f.settings, "NODEMARK_RULES_FILE="+f.rules)
	f.setPools(pools)
	return f
}

// pool returns the name of a pool's rule. Tests that run side by side must not share one.
func (f *fleet) pool(name string) string { return f.name + "-" + name }

// setPools replaces the rules with one for each pool, which has these keys under maintenance.
func (f *fleet) setPools(pools map[string]string) {
	f.Helper()
	text := []byte("rules:\n")
	for name, keys := range pools {
		text = fmt.Appendf(text, "  - {name: %s, selector: %s=%s, maintenance: {%s}}\n", f.pool(name), poolLabel, name, keys)
	}
	f.must(os.WriteFile(f.rules+".new", text, 0o600))
	f.must(os.Rename(f.rules+".new", f.rules))
}

// addTo adds n nodes, and returns once they show that they are in the pool.
func (f *fleet) addTo(pool string, n int) (members []*member) {
	f.Helper()
	for range n {
		members = append(members, f.add(map[string]string{poolLabel: pool}))
	}
	for _, m := range members {
		m.await(rig.HasLabel(groupLabel, f.pool(pool)))
	}
	return members
}

// awaitPoolSlots waits until the Lease of the fleet's only pool has just these holders, and no slot that cools down.
func (f *fleet) awaitPoolSlots(want ...string) {
	f.Helper()
	f.eventually(func() error {
		list, err := f.client.CoordinationV1().Leases(f.name).List(f.Context(), metav1.ListOptions{})
		f.must(err)
		var slots struct{ Holders, Freed []struct{ Node string } }
		for _, lease := range list.Items {
			if strings.Contains(lease.Name, "-pool-") {
				f.must(json.Unmarshal([]byte(lease.Annotations[ledger]), &slots))
			}
		}
		var holders []string
		for _, h := range slots.Holders {
			holders = append(holders, h.Node)
		}
		return unless(slices.Equal(holders, want) && len(slots.Freed) == 0, "the pool's slots are %+v, want the holders %v", slots, want)
	})
}

func isFleetLeaseUpdate(r rig.Request) bool {
	return isLeaseUpdate(r) && !strings.Contains(r.URL.Path, "-pool-")
}

// staysQueued shows that the node has asked again, and has been refused.
func (m *member) staysQueued() {
	m.f.Helper()
	m.awaitRequests(1, isLeaseUpdate)
	m.awaitRequests(1, isLease)
	m.awaitState("pending")
}

// No other test that runs side by side may have a control-plane node, since that budget spans the cluster.
func TestTheControlPlaneGoesOutOneAtATimeAcrossZones(t *testing.T) {
	f := newFleet(t)
	f.binary = shared.lightBinary
	f.settings = append(f.settings, "NODEMARK_MAINTENANCE_GROUP_LABEL="+corev1.LabelTopologyZone)
	a := f.add(map[string]string{corev1.LabelTopologyZone: "a", controlPlane: ""})
	b := f.add(map[string]string{corev1.LabelTopologyZone: "b", controlPlane: ""})
	c := f.add(map[string]string{corev1.LabelTopologyZone: "c", "node-role.kubernetes.io/master": ""})
	referee := f.referee()

	f.must(c.Report(t.Context(), corev1.NodeReady, corev1.ConditionUnknown, ""))
	c.annotate(request, "never")
	a.annotate(request, "true")
	a.awaitWaiting("pending", "a slot: at most 1 node of the control plane may be in maintenance or not Ready")
	c.enter() // it uses the slot already
	a.staysQueued()

	b.annotate(request, "true")
	f.must(c.Report(t.Context(), corev1.NodeReady, corev1.ConditionTrue, ""))
	referee.rollThrough([]*member{a, b, c})
	referee.wantMost(1)
}

func TestPoolsKeepTheirLimitsUnderTheFleetsAndFollowTheRulesLive(t *testing.T) {
	f := newPooledFleet(t, map[string]string{"web": "maxNodes: 1", "train": "maxNodes: 34%"}, "NODEMARK_MAINTENANCE_MAX_NODES=4")
	web, train, referee := f.addTo("web", 2), f.addTo("train", 3), f.referee()
	web[0].enter()
	train[0].enter()
	train[1].enter() // 34% of three, rounded up
	web[1].queue()
	train[2].queue()
	web[1].awaitWaiting("pending", "a slot: at most 1 node may be in maintenance in the pool "+f.pool("web")+"; at most 4 nodes")
	referee.wantMost(3)

	f.setPools(map[string]string{"web": "maxNodes: 2", "train": "maxNodes: 34%"})
	web[1].awaitState("excluded")
	f.setPools(map[string]string{"web": "maxNodes: 2", "train": "maxNodes: 100%"})
	train[2].awaitWaiting("pending", "a slot: at most 100% of the nodes")
	train[2].staysQueued()

	web[0].annotate(request, "")
	train[2].awaitState("excluded")
	referee.wantMost(4)
}

func TestANodeThatTheFleetRefusesGivesItsPoolsSlotBackWithNoCooldown(t *testing.T) {
	f := newPooledFleet(t, map[string]string{"web": "maxNodes: 1, cooldown: 1h"}, "NODEMARK_MAINTENANCE_MAX_NODES=1")
	forced, m, next := f.add(nil), f.addTo("web", 1)[0], f.addTo("web", 1)[0]
	forced.annotate(request, "force") // no Lease shows it, so the pool's slot is taken first
	forced.awaitState("excluded")

	update := f.gate()
	m.tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if isFleetLeaseUpdate(requestOf(r)) {
			update.pass()
		}
		api.ServeHTTP(w, r)
	})
	m.annotate(request, "true")
	update.awaitReached()
	f.awaitPoolSlots(m.Name)
	update.open()
	f.awaitPoolSlots()

	m.annotate(request, "")
	m.awaitState("")
	forced.annotate(request, "")
	next.enter()
}

func TestANodeThatCannotWriteTheFleetsLeaseKeepsNoSlotOfItsPool(t *testing.T) {
	for name, code := range map[string]int{"it loses each race": http.StatusConflict, "it is forbidden": http.StatusForbidden} {
		t.Run(name, func(t *testing.T) {
			f := newPooledFleet(t, map[string]string{"web": "maxNodes: 1"}, "NODEMARK_MAINTENANCE_MAX_NODES=2")
			web := f.addTo("web", 2)
			var refused atomic.Bool
			web[0].tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
				if isFleetLeaseUpdate(requestOf(r)) {
					refused.Store(true)
					w.WriteHeader(code)
					return
				}
				api.ServeHTTP(w, r)
			})
			web[0].annotate(request, "true")
			f.eventually(func() error { return unless(refused.Load(), "no write of the fleet's Lease has come") })
			web[1].enter()
		})
	}
}

func TestAPoolsLeaseThatIsLostWhileTheFleetsIsSlowLetsOnlyOneOut(t *testing.T) {
	f := newPooledFleet(t, map[string]string{"web": "maxNodes: 1"}, "NODEMARK_MAINTENANCE_MAX_NODES=5")
	web := f.addTo("web", 2)
	answer := f.gate()
	web[0].tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if !isFleetLeaseUpdate(requestOf(r)) {
			api.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		api.ServeHTTP(reply, r)
		answer.pass()
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
	web[0].annotate(request, "true")
	answer.awaitReached()
	f.must(f.client.CoordinationV1().Leases(f.name).DeleteCollection(f.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	web[1].enter()

	web[0].tap.Reset()
	answer.open()
	// It either goes out, or finds that its pool's Lease is another and starts anew.
	next := func(r rig.Request) bool { return r.IsNodePatch() || isLeaseUpdate(r) }
	f.eventually(func() error { return unless(len(web[0].tap.Requests(next)) > 0, "it has not gone on") })
	if first := web[0].tap.Requests(next)[0]; first.IsNodePatch() {
		t.Errorf("it has gone out too, with %s", first)
	}
}

func TestNoOrderOfClaimsDeadlocksOrStarvesAPool(t *testing.T) {
	f := newPooledFleet(t, map[string]string{"busy": "maxNodes: 2", "small": "maxNodes: 1"}, "NODEMARK_MAINTENANCE_MAX_NODES=2")
	busy, small, referee := f.addTo("busy", 3), f.addTo("small", 2), f.referee()
	for _, m := range slices.Concat(busy, small) {
		m.annotate(request, "true")
	}
	// The busy pool could fill the fleet alone, and each of its nodes asks again as soon as it is back.
	f.eventually(func() error {
		out, _ := referee.now()
		for _, m := range slices.Concat(busy, small) {
			if !out[m.Name] {
				continue
			}
			m.annotate(request, "")
			if m.awaitState(""); slices.Contains(busy, m) {
				m.annotate(request, "true")
			}
			small = slices.DeleteFunc(small, func(other *member) bool { return other == m })
		}
		return unless(len(small) == 0, "%d nodes of the small pool have had no turn", len(small))
	})
	referee.rollThrough(busy)
	if most := referee.worst(); len(most) > 2 {
		t.Errorf("%v were out at once", most)
	}
}

func TestNeverAloneReleasesTheSlotsOfADeadNode(t *testing.T) {
	f := newPooledFleet(t, map[string]string{"web": "maxNodes: 1"}, "NODEMARK_MAINTENANCE_MAX_NODES=1")
	web := f.addTo("web", 2)
	dead, waiter := web[0], web[1]
	dead.enter()
	dead.kill()
	dead.annotate(request, "never")
	waiter.queue() // while the node is Ready, its agent may yet come and lift its marks
	waiter.staysQueued()

	f.must(dead.Report(t.Context(), corev1.NodeReady, corev1.ConditionUnknown, ""))
	waiter.awaitState("excluded")
	f.awaitPoolSlots(waiter.Name)
	dead.awaitState("excluded")
}
