package slots

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/openjson"
	"github.com/nodemark/nodemark/internal/state"
)

const (
	ledgerKey = marks.Prefix + "slots"
	// sumKey reveals an edit that leaves the ledger readable, and a copy from another Lease.
	sumKey = marks.Prefix + "slots-sum"
	// ledgerVersion is the format that this release writes. It only ever gains fields, so any later one is read too.
	ledgerVersion = 1
	// maxEntries keeps each list of the ledger well within the size allowed for annotations.
	maxEntries = 300
)

// ledger is what a budget's Lease holds.
type ledger struct {
	Version int `json:"version"`
	// Group is for people: the Lease's name has only its hash.
	Group   string   `json:"group,omitempty"`
	Holders []holder `json:"holders,omitempty"`
	// Freed are the slots that are cooling down, oldest first.
	Freed []freed `json:"freed,omitempty"`
	// Rebuild is set while holders may be missing, because the Lease was new or
	// damaged. It is the resourceVersion at which that was found.
	Rebuild string `json:"rebuild,omitempty"`
	Check   check  `json:"check,omitzero"`

	unknown openjson.Unknown
}

type holder struct {
	Node  string    `json:"node"`
	UID   types.UID `json:"uid"`
	Claim string    `json:"claim"`

	unknown openjson.Unknown
}

type freed struct {
	Node string    `json:"node"`
	At   time.Time `json:"at"`

	unknown openjson.Unknown
}

// check is what a waiter last saw of the Nodes. It only saves the others from
// reading them: no grant depends on it, but for the Size. Each audit replaces it.
type check struct {
	At      time.Time `json:"at"`
	Waiters int       `json:"waiters"`
	// Size is how many Nodes the budget covers. It is counted only for a percentage.
	Size int `json:"size,omitempty"`
	// Full are the limits that left no room.
	Full []limits `json:"full,omitempty"`
	// Looking is when a waiter began its turn at reading the Nodes. Any other write ends the turn.
	Looking time.Time `json:"looking,omitzero"`
}

// limits is state.Limits as the ledger spells it, and the kind of node that they were applied to.
type limits struct {
	MaxNodes   int `json:"maxNodes,omitempty"`
	MinServing int `json:"minServing,omitempty"`
	// NotServing is set if the others do not count the refused node as serving, and Out if they
	// count it as out. It does not count itself, so it may pass a limit that stops them.
	NotServing bool `json:"notServing,omitempty"`
	Out        bool `json:"out,omitempty"`
}

func (l ledger) limitsFor(claim ticket) limits {
	want := claim.Among(l.Check.Size)
	return limits{want.MaxNodes, want.MinServing, want.MinServing > 0 && (claim.Out || l.cools(claim.Node)), claim.Out}
}

// leaseName hashes pool and group, since a label's value need not be valid in a name.
func leaseName(c state.Coverage) string {
	name := "nodemark-maintenance"
	if c.Scope != state.Fleet {
		name += "-" + string(c.Scope)
	}
	if groupOf(c) == "" {
		return name
	}
	sum := sha256.Sum256([]byte(groupOf(c)))
	return fmt.Sprintf("%s-%x", name, sum[:8])
}

func groupOf(c state.Coverage) string {
	var terms []string
	if c.Scope == state.Pool {
		terms = append(terms, marks.MaintenanceGroup+"="+c.Pool)
	}
	if c.GroupLabel != "" {
		terms = append(terms, c.GroupLabel+"="+c.Group)
	}
	return strings.Join(terms, ",")
}

// openLedger reads a Lease. If it is not as an agent left it, what can be read is kept and a rebuild starts.
func openLedger(lease *kube.Lease) ledger {
	var l ledger
	text := lease.Annotations[ledgerKey]
	if json.Unmarshal([]byte(text), &l) != nil {
		l = ledger{}
	}
	if l.Version < 1 || lease.Annotations[sumKey] != checksum(lease.UID, text) {
		l.Version, l.Rebuild, l.Check = max(l.Version, ledgerVersion), lease.ResourceVersion, check{}
		l.Holders = slices.DeleteFunc(l.Holders, func(h holder) bool { return !isNodeName(h.Node) })
	}
	return l
}

func (l ledger) writeTo(lease *kube.Lease) error {
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, ledgerKey, string(text))
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, sumKey, checksum(lease.UID, string(text)))
	return nil
}

func checksum(uid types.UID, text string) string {
	sum := sha256.Sum256([]byte(string(uid) + text))
	return fmt.Sprintf("%x", sum[:8])
}

func (h holder) is(claim ticket) bool {
	return h.Node == claim.Node && h.UID == claim.UID && h.Claim == claim.Claim
}

func (l ledger) lists(claim ticket) bool {
	return slices.ContainsFunc(l.Holders, func(h holder) bool { return h.is(claim) })
}

// names reports whether a Node of that name is a holder, by whatever claim.
func (l ledger) names(node string) bool {
	return slices.ContainsFunc(l.Holders, func(h holder) bool { return h.Node == node })
}

// free takes slots from their holders, and starts their cooldown.
func (l *ledger) free(ended func(holder) bool, cooldown time.Duration, now time.Time) {
	l.Holders = slices.DeleteFunc(l.Holders, func(h holder) bool {
		if !ended(h) {
			return false
		}
		l.Check.Full, l.Check.Looking = nil, time.Time{}
		if cooldown > 0 {
			l.Freed = append(l.Freed, freed{Node: h.Node, At: now.UTC()})
		}
		return true
	})
	l.Freed = l.Freed[max(0, len(l.Freed)-maxEntries):]
}

// MarshalJSON implements json.Marshaler.
func (l ledger) MarshalJSON() ([]byte, error) {
	type plain ledger
	return openjson.Marshal(plain(l), l.unknown)
}

// UnmarshalJSON implements json.Unmarshaler.
func (l *ledger) UnmarshalJSON(data []byte) (err error) {
	type plain ledger
	l.unknown, err = openjson.Unmarshal(data, (*plain)(l))
	return err
}

// MarshalJSON implements json.Marshaler.
func (h holder) MarshalJSON() ([]byte, error) {
	type plain holder
	return openjson.Marshal(plain(h), h.unknown)
}

// UnmarshalJSON implements json.Unmarshaler.
func (h *holder) UnmarshalJSON(data []byte) (err error) {
	type plain holder
	h.unknown, err = openjson.Unmarshal(data, (*plain)(h))
	return err
}

// MarshalJSON implements json.Marshaler.
func (f freed) MarshalJSON() ([]byte, error) {
	type plain freed
	return openjson.Marshal(plain(f), f.unknown)
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *freed) UnmarshalJSON(data []byte) (err error) {
	type plain freed
	f.unknown, err = openjson.Unmarshal(data, (*plain)(f))
	return err
}
