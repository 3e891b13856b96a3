package slots

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/state"
)

// firstLease is as the first release writes it. Every later one has to open it, so it never changes.
func firstLease(t *testing.T) *kube.Lease {
	t.Helper()
	data, err := os.ReadFile("testdata/lease-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	var lease kube.Lease
	if err := json.Unmarshal(data, &lease); err != nil {
		t.Fatal(err)
	}
	return &lease
}

func TestTheFirstReleasesLeaseOpensAndIsWrittenBackTheSame(t *testing.T) {
	lease := firstLease(t)
	freedAt := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	want := ledger{
		Version: 1, Group: "topology.kubernetes.io/zone=eu-1a", Rebuild: "4711",
		Holders: []holder{{Node: "web-2", UID: "0b9d7c1e-3a52-4f6e-8c11-7e2f9a4d5b60", Claim: "2026-03-02T08:55:00Z"}},
		Freed:   []freed{{Node: "web-1", At: freedAt}},
		Check:   check{At: freedAt.Add(5 * time.Second), Waiters: 12, Full: []limits{{MaxNodes: 2, MinServing: 1}}},
	}
	got := openLedger(lease)
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(ledger{}, holder{}, freed{})); diff != "" {
		t.Errorf("ledger (-want +got):\n%s", diff)
	}
	before := maps.Clone(lease.Annotations)
	if err := got.writeTo(lease); err != nil || !maps.Equal(before, lease.Annotations) {
		t.Errorf("written back as %v (%v), want %v", lease.Annotations, err, before)
	}
	if name := leaseName(state.Coverage{Scope: state.Fleet, GroupLabel: "topology.kubernetes.io/zone", Group: "eu-1a"}); name != lease.Name {
		t.Errorf("the group's Lease is %s, want %s", name, lease.Name)
	}
}

// Agents of both releases take slots from the fleet's Lease during a rolling update.
func TestAGrantOfTheFleetIsWrittenAsTheFirstReleaseWritesIt(t *testing.T) {
	const want = `{"check":{"at":"2026-03-02T12:00:00Z","waiters":1},"holders":[{"claim":"claim","node":"me","uid":"uid"}],"version":1}`
	lease, claim, nodes := firstLease(t), claimOf(state.Limits{MaxNodes: 2}), audit()
	claim.Coverage, nodes.size = state.Coverage{Scope: state.Fleet}, 0
	l, _ := decide(ledger{Version: ledgerVersion}, nodes, claim, moment{now: noon()})
	if err := l.writeTo(lease); err != nil || lease.Annotations["nodemark.io/slots"] != want {
		t.Errorf("written as %v (%v), want %s", lease.Annotations, err, want)
	}
	if name := leaseName(claim.Coverage); name != "nodemark-maintenance" {
		t.Errorf("the fleet's Lease is %s", name)
	}
}

func TestALaterReleasesFieldsAreKept(t *testing.T) {
	const text = `{"freed":[{"at":"2026-03-02T09:00:00Z","node":"a","why":"gone"}],"holders":[{"claim":"c","node":"b","rank":2,"uid":"u"}],"queue":["x"],"version":7}`
	lease := firstLease(t)
	lease.Annotations = map[string]string{ledgerKey: text, sumKey: checksum(lease.UID, text)}
	if err := openLedger(lease).writeTo(lease); err != nil || lease.Annotations[ledgerKey] != text {
		t.Errorf("written back as %s (%v), want %s", lease.Annotations[ledgerKey], err, text)
	}
}

func TestTheFirstReleasesPacingIsNoDamageAndHoldsNobodyBack(t *testing.T) {
	const text = `{"check":{"at":"2026-03-02T12:00:00Z","waiters":2,"paced":"2026-03-02T12:00:02.5Z"},` +
		`"holders":[{"claim":"claim","node":"b","uid":"uid"}],"version":1}`
	lease, claim, at := firstLease(t), claimOf(state.Limits{MaxNodes: 2}), moment{now: noon()}
	lease.Annotations = map[string]string{ledgerKey: text, sumKey: checksum(lease.UID, text)}
	l := openLedger(lease)
	if got := outcome(decide(l, audit(node("b", "pending")), claim, at)); got != "yes b me" || !shouldReadNodes(l, claim, at) {
		t.Errorf("the decision on %+v is %q", l, got)
	}
}

func TestAnyDamageStartsARebuild(t *testing.T) {
	for name, damage := range map[string]func(*kube.Lease){
		"no annotations":      func(l *kube.Lease) { l.Annotations = nil },
		"not JSON":            func(l *kube.Lease) { l.Annotations[ledgerKey] = "{" },
		"null":                func(l *kube.Lease) { l.Annotations[ledgerKey] = "null" },
		"holders edited away": func(l *kube.Lease) { l.Annotations[ledgerKey] = `{"version":1}` },
		"a holder of no name": func(l *kube.Lease) { l.Annotations[ledgerKey] = `{"version":1,"holders":[null,{"node":"a/b"}]}` },
		"restored from a copy": func(l *kube.Lease) {
			l.UID, l.Annotations[ledgerKey] = "another", strings.Replace(l.Annotations[ledgerKey], "holders", "x", 1)
		},
	} {
		lease := firstLease(t)
		damage(lease)
		if l := openLedger(lease); l.Rebuild != lease.ResourceVersion || l.Version != 1 || len(l.Holders) > 0 {
			t.Errorf("%s: opened as %+v", name, l)
		}
	}
}

func TestEveryGroupHasALeaseOfItsOwnWithAValidName(t *testing.T) {
	names := map[string]bool{leaseName(state.Coverage{Scope: state.Fleet}): true}
	for _, group := range []string{"", "a", "A", "a_b", "a.b", strings.Repeat("Z", 63)} {
		name := leaseName(state.Coverage{Scope: state.Fleet, GroupLabel: "example.com/pool", Group: group})
		if names[name] || !isNodeName(name) || !strings.HasPrefix(name, "nodemark") {
			t.Errorf("the group %q has the Lease %s", group, name)
		}
		names[name] = true
	}
}
