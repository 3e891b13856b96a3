package slots

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

func noon() time.Time { return time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC) }

func claimOf(want state.Limits) ticket {
	zone := state.Coverage{Scope: state.Fleet, GroupLabel: "zone", Group: "a"}
	return ticket{Node: "me", UID: "uid", Claim: "claim", Budget: state.Budget{Coverage: zone, Limits: want}}
}

func holding(names ...string) (holders []holder) {
	for _, name := range names {
		holders = append(holders, holder{Node: name, UID: "uid", Claim: "claim"})
	}
	return holders
}

// node returns a Ready Node of the group. In any state but "", it has the claim that holding gives.
func node(name, state string, changes ...func(*corev1.Node)) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "uid", Labels: map[string]string{"zone": "a"}}}
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	if state != "" {
		n.Labels[marks.MaintenanceState] = state
		record(fmt.Sprintf(`{"version":1,"maintenance":{"state":%q,"claim":"claim"}}`, state))(n)
	}
	for _, change := range changes {
		change(n)
	}
	return n
}

func record(text string) func(*corev1.Node) {
	return func(n *corev1.Node) { n.Annotations = map[string]string{marks.Owned: text} }
}

func label(key, value string) func(*corev1.Node) {
	return func(n *corev1.Node) { n.Labels[key] = value }
}

func taint(key string) func(*corev1.Node) {
	return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key}} }
}

func audit(nodes ...*corev1.Node) fleet { return auditFor(claimOf(state.Limits{}), nodes...) }

func auditFor(claim ticket, nodes ...*corev1.Node) fleet {
	f := fleet{nodes: map[string]member{}, complete: true, audited: true, size: len(nodes) + 1}
	for _, n := range append([]*corev1.Node{node("me", "pending")}, nodes...) {
		if f.nodes[n.Name] = memberOf(n, claim); n.Labels[marks.MaintenanceState] == string(state.Pending) {
			f.pending = append(f.pending, n.Name)
		}
	}
	return f
}

// outcome spells a decision: yes or no, the holders, -NODE for each slot that cools, and whether a rebuild goes on.
func outcome(l ledger, room bool) string {
	words := []string{map[bool]string{true: "yes", false: "no"}[room]}
	for _, h := range l.Holders {
		words = append(words, h.Node)
	}
	for _, f := range l.Freed {
		words = append(words, "-"+f.Node)
	}
	if l.Rebuild != "" {
		words = append(words, "rebuilding")
	}
	return strings.Join(words, " ")
}

func TestTheLimitsDecide(t *testing.T) {
	one, two, oneServes := claimOf(state.Limits{MaxNodes: 1}), claimOf(state.Limits{MaxNodes: 2}), claimOf(state.Limits{MinServing: 1})
	third, plane := claimOf(state.Limits{MaxPercent: 34}), one
	plane.Coverage = state.Coverage{Scope: state.ControlPlane}
	role, oldRole := label("node-role.kubernetes.io/control-plane", ""), label("node-role.kubernetes.io/master", "true")
	never := func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, marks.MaintenanceRequest, "never") }
	slow, slowServes := one, oneServes
	slow.Cooldown, slowServes.Cooldown = time.Hour, time.Hour
	heldByB, rebuilding := ledger{Holders: holding("b")}, ledger{Rebuild: "7"}
	freedAgo := func(d time.Duration) ledger { return ledger{Freed: []freed{{Node: "b", At: noon().Add(-d)}}} }
	newUID := func(n *corev1.Node) { n.UID = "new" }
	notReady := func(n *corev1.Node) { n.Status.Conditions = nil }
	otherClaim := record(`{"version":1,"maintenance":{"state":"pending","claim":"later"}}`)

	for _, c := range []struct {
		name   string
		ledger ledger
		fleet  fleet
		claim  ticket
		at     moment
		want   string
	}{
		{name: "a free slot is taken", fleet: audit(), claim: one, want: "yes me"},
		{name: "a holder counts before it is out", ledger: heldByB, fleet: audit(node("b", "pending")), claim: one, want: "no b"},
		{name: "a holder that is out counts once", ledger: heldByB, fleet: audit(node("b", "excluded")), claim: two, want: "yes b me"},
		{name: "a node that did not wait counts", fleet: audit(node("b", "recovering")), claim: one, want: "no"},
		{name: "a node counts by its record alone", ledger: heldByB, fleet: audit(node("b", "drained", label(marks.MaintenanceState, ""))), claim: one, want: "no b"},
		{name: "a holder that is down keeps its slot", ledger: heldByB, fleet: audit(node("b", "excluded", notReady)), claim: one, want: "no b"},
		{name: "a holder that is gone loses it", ledger: heldByB, fleet: audit(), claim: one, want: "yes me"},
		{name: "a holder that was not looked for keeps it", ledger: heldByB, claim: oneServes, want: "no b"},
		{name: "a holder with a new UID loses it", ledger: heldByB, fleet: audit(node("b", "pending", newUID)), claim: one, want: "yes me"},
		{name: "a holder back in service loses it", ledger: heldByB, fleet: audit(node("b", "")), claim: one, want: "yes me"},
		{name: "a holder with another claim loses it", ledger: heldByB, fleet: audit(node("b", "pending", otherClaim)), claim: one, want: "yes me"},
		{name: "a holder with a damaged record keeps it", ledger: heldByB, fleet: audit(node("b", "pending", record("{"))), claim: one, want: "no b"},
		{name: "a holder that is out keeps it in another group", ledger: heldByB, fleet: audit(node("b", "excluded", label("zone", "z"))), claim: one, want: "no b"},
		{name: "a holder that waits in another group loses it", ledger: heldByB, fleet: audit(node("b", "pending", label("zone", "z"))), claim: one, want: "yes me"},
		{name: "a listed node is granted again", ledger: ledger{Holders: holding("me")}, fleet: audit(), claim: one, want: "yes me"},
		{name: "a listed node is checked again", ledger: ledger{Holders: holding("b", "me")}, fleet: audit(node("b", "pending")), claim: one, want: "no b me"},
		{name: "and steps back once its grant is over", ledger: ledger{Holders: holding("b", "me")}, fleet: audit(node("b", "pending")), claim: one, at: moment{ownGrantOver: true}, want: "no b"},

		{name: "the last serving node stays", fleet: audit(), claim: oneServes, want: "no"},
		{name: "a waiter serves", fleet: audit(node("b", "pending")), claim: oneServes, want: "yes me"},
		{name: "a holder does not serve", ledger: heldByB, fleet: audit(node("b", "pending")), claim: oneServes, want: "no b"},
		{name: "nor does a node that is down, excluded or elsewhere", fleet: audit(node("b", "", notReady), node("c", "", label(marks.Exclusion, "")), node("d", "", label("zone", "z"))), claim: oneServes, want: "no"},
		{name: "nor one that is virtual or being removed", fleet: audit(
			node("b", "", label("eks.amazonaws.com/compute-type", "fargate")), node("c", "", label("type", "virtual-kubelet")),
			node("d", "", taint("ToBeDeletedByClusterAutoscaler")), node("e", "", taint("karpenter.sh/disrupted")),
			node("f", "", func(n *corev1.Node) { n.DeletionTimestamp = &metav1.Time{} }),
		), claim: oneServes, want: "no"},

		{name: "a percentage is rounded up", fleet: audit(node("b", "excluded"), node("c", "")), claim: third, want: "yes me"},
		{name: "and no further", fleet: audit(node("b", "excluded")), claim: third, want: "no"},
		{name: "never frees the slot of a node that is down", ledger: heldByB, fleet: audit(node("b", "drained", notReady, never)), claim: one, want: "yes me"},
		{name: "but not of one that can come back by itself", ledger: heldByB, fleet: audit(node("b", "drained", never)), claim: one, want: "no b"},
		{name: "the control plane counts across zones", fleet: auditFor(plane, node("b", "excluded", oldRole, label("zone", "z"))), claim: plane, want: "no"},
		{name: "and no worker", fleet: auditFor(plane, node("b", "excluded"), node("c", "", role)), claim: plane, want: "yes me"},
		{name: "a member that is down uses its slot, even under never", fleet: auditFor(plane, node("b", "", role, notReady, never)), claim: plane, want: "no"},

		{name: "a reclaimed slot cools", ledger: heldByB, fleet: audit(), claim: slow, want: "no -b"},
		{name: "a slot cools to the end", ledger: freedAgo(time.Hour - 1), fleet: audit(), claim: slow, want: "no -b"},
		{name: "and no longer", ledger: freedAgo(time.Hour), fleet: audit(), claim: slow, want: "yes me"},
		{name: "a node does not serve while its slot cools", ledger: freedAgo(0), fleet: audit(node("b", "")), claim: slowServes, want: "no -b"},

		{name: "in a rebuild any waiter may hold a grant", ledger: rebuilding, fleet: audit(node("b", "pending")), claim: one, want: "no rebuilding"},
		{name: "and so does not serve", ledger: rebuilding, fleet: audit(node("b", "pending")), claim: oneServes, want: "no rebuilding"},
		{name: "but room for all is room", ledger: rebuilding, fleet: audit(node("b", "pending")), claim: two, want: "yes me rebuilding"},
		{name: "a lone waiter ends a rebuild", ledger: rebuilding, fleet: audit(), claim: one, want: "yes me"},
		{name: "so does time", ledger: rebuilding, fleet: audit(node("b", "pending")), claim: one, at: moment{lostGrantsOver: true}, want: "yes me"},
		{name: "a rebuild lists the lost holders that are out", ledger: rebuilding, fleet: audit(node("b", "excluded")), claim: one, want: "no b rebuilding"},
	} {
		c.at.now = noon()
		if got := outcome(decide(c.ledger, c.fleet, c.claim, c.at)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAClockFarAheadDoesNotStretchACooldown(t *testing.T) {
	claim := claimOf(state.Limits{MaxNodes: 1})
	claim.Cooldown = time.Hour
	l, _ := decide(ledger{Freed: []freed{{Node: "b", At: noon().AddDate(1, 0, 0)}}}, audit(), claim, moment{now: noon()})
	if _, room := decide(l, audit(), claim, moment{now: noon().Add(time.Hour)}); !room {
		t.Errorf("an hour later the slot still cools: %+v", l.Freed)
	}
}

func TestARefusalSparesTheNextWaiterALookUntilSomethingChanges(t *testing.T) {
	claim, now := claimOf(state.Limits{MaxNodes: 2}), moment{now: noon()}
	l, _ := decide(ledger{Holders: holding("b")}, audit(node("b", "excluded"), node("forced", "excluded")), claim, now)
	if shouldReadNodes(l, claim, now) {
		t.Error("a waiter with the same limits looks again")
	}
	if !shouldReadNodes(l, claimOf(state.Limits{MinServing: 1}), now) {
		t.Error("a waiter with other limits does not look")
	}
	if !shouldReadNodes(l, claim, moment{now: noon().Add(3 * time.Second)}) {
		t.Error("nobody looks for dead holders")
	}
	if l.free(func(holder) bool { return true }, 0, noon()); !shouldReadNodes(l, claim, now) {
		t.Error("nobody looks after a release")
	}
}

func TestThousandsOfHoldersStillFitALease(t *testing.T) {
	l, nodes := ledger{Holders: holding("late")}, []*corev1.Node{node("late", "pending"), node("last", "")}
	for i := range 5000 {
		name := fmt.Sprint("node-", i)
		l.Holders, nodes = append(l.Holders, holding(name)...), append(nodes, node(name, "excluded"))
	}
	l, room := decide(l, audit(nodes...), claimOf(state.Limits{MinServing: 1}), moment{now: noon()})
	if !room || len(l.Holders) != maxEntries+1 || !l.names("late") {
		t.Errorf("granted is %v, with %d holders of which the first is %s", room, len(l.Holders), l.Holders[0].Node)
	}
}

func TestPausesKeepAFewWaitersQuickAndManyQuiet(t *testing.T) {
	for range 100 {
		if few := pause(facts.Slot{}, 36, 0, 0); few > 2*time.Second {
			t.Fatalf("one of three dozen pauses for %v", few)
		}
		if many := pause(facts.Slot{}, 1000, 0, 0); many < 15*time.Second {
			t.Fatalf("one of a thousand pauses for %v", many)
		}
		if slow := pause(facts.Slot{}, 0, 1, 15*time.Second); slow < 15*time.Second {
			t.Fatalf("after a timeout a waiter pauses for %v", slow)
		}
	}
}

func TestACrowdWaitsForWhoeverLooksButNotForEver(t *testing.T) {
	claim := claimOf(state.Limits{MaxNodes: 2})
	l := ledger{Holders: holding("b"), Check: check{Waiters: 1000, Looking: noon()}}
	if shouldReadNodes(l, claim, moment{now: noon().Add(time.Second)}) {
		t.Error("two look at once")
	}
	if !shouldReadNodes(l, claim, moment{now: noon().Add(turnTime)}) {
		t.Error("a waiter that died in its turn stops the others")
	}
	if next, _ := decide(l, fleet{}, claim, moment{now: noon()}); !next.Check.Looking.IsZero() {
		t.Error("a decision does not end the turn")
	}
}

func TestARefusalHoldsBackNoNodeThatItHasCountedAgainst(t *testing.T) {
	last, now := claimOf(state.Limits{MinServing: 1}), moment{now: noon()}
	last.Cooldown = time.Hour
	cooling, second := last, claimOf(state.Limits{MaxNodes: 1})
	out := second
	cooling.Node, out.Node, out.Out = "c", "b", true
	for _, tc := range []struct {
		ledger          ledger
		nodes           fleet
		refused, passes ticket
	}{
		{ledger{Freed: []freed{{Node: "c", At: noon()}}}, audit(node("c", "pending")), last, cooling},
		{ledger{}, audit(node("b", "excluded")), second, out},
		{ledger{Holders: holding("b")}, audit(node("b", "excluded")), second, out},
	} {
		l, room := decide(tc.ledger, tc.nodes, tc.refused, now)
		if room || shouldReadNodes(l, tc.refused, now) {
			t.Errorf("%+v is let in, or looks again: %+v", tc.refused, l)
		}
		if _, room := decide(l, tc.nodes, tc.passes, now); !room || !shouldReadNodes(l, tc.passes, now) {
			t.Errorf("%s is held back by %+v", tc.passes.Node, l.Check)
		}
	}
}

func TestAHolderWhoseSecondCauseIsRefusedKeepsItsSlotAndStopsLooking(t *testing.T) {
	claim, now := claimOf(state.Limits{MaxNodes: 1}), moment{now: noon(), ownGrantOver: true}
	claim.Out = true
	l, room := decide(ledger{Holders: holding("me")}, audit(node("me", "excluded"), node("forced", "excluded")), claim, now)
	if got := outcome(l, room); got != "no me" || shouldReadNodes(l, claim, now) {
		t.Errorf("got %q with %+v", got, l.Check)
	}
}
