package slots

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/state"
)

// waiter is one node that waits for a slot in each of its budgets.
type waiter struct {
	client *kube.Client
	clock  clock.Clock
	claim  stage.SlotClaim
	seen   map[state.Coverage]*sighting

	// refuser is the budget that last had no room, and waiters how many wait there.
	refuser state.Coverage
	waiters int
	// granted is the need that last got a grant.
	granted   int
	grantedAt time.Time
	// writeTime is how long the last write took. A patch of a Node, here or elsewhere, may be as slow.
	writeTime time.Duration
}

// sighting is what a waiter remembers of one Lease.
type sighting struct {
	// listed is set unless the Lease is known not to list the claim, and unused if no grant has rested on that.
	listed, unused bool
	// rebuild is the last ledger.Rebuild seen. It is timed on this node's clock, so skew cannot shorten it.
	rebuild     string
	rebuildSeen time.Time
}

// reading is a Lease as it was read, for one ticket.
type reading struct {
	ticket ticket
	lease  *kube.Lease
	ledger ledger
	at     moment
	nodes  *nodeReader
}

func newWaiter(client *kube.Client, clk clock.Clock, claim stage.SlotClaim) *waiter {
	// An earlier waiter for the same claim may have got a grant a moment ago.
	w := &waiter{client: client, clock: clk, claim: claim, seen: map[state.Coverage]*sighting{}, grantedAt: clk.Now()}
	for _, b := range slices.Concat(claim.Needs...) {
		w.seen[b.Coverage] = &sighting{listed: true}
	}
	return w
}

// try asks for each need in turn, until one has room in all of its budgets.
func (w *waiter) try(ctx context.Context) (facts.Slot, error) {
	for n := range w.claim.Needs {
		i := (w.granted + n) % len(w.claim.Needs)
		switch room, err := w.takeAll(ctx, w.claim.Needs[i]); {
		case err != nil:
			_ = w.giveBack(ctx) // if that fails too, the next try does it
			return facts.Slot{}, err
		case room:
			for _, seen := range w.seen {
				seen.unused = false
			}
			// The time runs from the answer, or a slow API server would use it all up.
			w.granted, w.grantedAt = i, w.clock.Now()
			return facts.Slot{Granted: true, Need: i, Until: w.grantedAt.Add(grantTime + w.writeTime)}, nil
		}
	}
	return facts.Slot{}, w.giveBack(ctx)
}

// takeAll takes no slot while any of the Leases shows that there is no room. It looks first where
// it was last refused, so that a wait costs one request a try however many budgets there are.
func (w *waiter) takeAll(ctx context.Context, need stage.Need) (room bool, err error) {
	readings := make([]reading, len(need))
	first := max(0, slices.IndexFunc(need, func(b state.Budget) bool { return b.Coverage == w.refuser }))
	for n := range need {
		i := (first + n) % len(need)
		if readings[i], err = w.read(ctx, ticketFor(w.claim, need[i])); err != nil {
			return false, err
		}
		if r := readings[i]; !shouldReadNodes(r.ledger, r.ticket, r.at) {
			w.refuser, w.waiters = r.ticket.Coverage, r.ledger.Check.Waiters
			return false, nil
		}
	}
	turn, err := w.prepare(ctx, readings)
	if err != nil {
		return false, err
	}
	for i, r := range readings {
		if room, err := w.take(ctx, r); !room {
			if w.refuser = r.ticket.Coverage; turn > i {
				_ = store(ctx, w.client, readings[turn].lease, readings[turn].ledger) // ends the turn, as any other write or its time would
			}
			return false, err
		}
	}
	// Whoever rebuilds a lost Lease waits only for a grant's time, and the later budgets may have taken longer than that.
	for _, r := range readings[:len(readings)-1] {
		if again, err := w.read(ctx, r.ticket); err != nil || !again.ledger.lists(r.ticket) {
			return false, err
		}
	}
	return true, nil
}

func (w *waiter) read(ctx context.Context, t ticket) (reading, error) {
	lease, err := w.client.GetLease(ctx, leaseName(t.Coverage))
	if apierrors.IsNotFound(err) {
		// A grant never creates the Lease: another could have been made and deleted since the read.
		lease, err = w.client.CreateLease(ctx, leaseName(t.Coverage))
	}
	if err != nil {
		return reading{}, err
	}
	l, seen, now := openLedger(lease), w.seen[t.Coverage], w.clock.Now()
	if seen.listed = l.lists(t); l.Rebuild != seen.rebuild {
		seen.rebuild, seen.rebuildSeen = l.Rebuild, now
	}
	at := moment{now: now, ownGrantOver: w.grantOver(w.grantedAt), lostGrantsOver: l.Rebuild != "" && w.grantOver(seen.rebuildSeen)}
	return reading{ticket: t, lease: lease, ledger: l, at: at}, nil
}

// grantOver reports whether a grant from before that time can no longer take a node out.
func (w *waiter) grantOver(since time.Time) bool {
	// The writes are one for each budget, one that was under way, and the patch.
	return w.clock.Since(since) >= grantEffectTime+time.Duration(len(w.seen)+2)*w.writeTime
}

// take reads the Nodes of one budget, and writes back what it found.
func (w *waiter) take(ctx context.Context, r reading) (room bool, err error) {
	nodes, err := r.nodes.read(ctx)
	if err != nil {
		return false, err
	}
	l, room := decide(r.ledger, nodes, r.ticket, r.at)
	w.waiters = l.Check.Waiters
	sent := w.clock.Now()
	err = store(ctx, w.client, r.lease, l)
	w.writeTime = w.clock.Since(sent)
	if room && !lostRace(err) { // any other write may land though it fails
		w.seen[r.ticket.Coverage].took(r)
	}
	return room && err == nil, err
}

// took notes a slot. A new one is unused, unless the Lease may have lost an entry on which a grant still rests.
func (s *sighting) took(r reading) {
	if !s.listed {
		s.listed, s.unused = true, r.ledger.Rebuild == "" || r.at.ownGrantOver
	}
}

// prepare gives each reading its reader, and takes a turn on the most crowded Lease if many wait there. Only one of
// them could store what it found, and without turns their lists slow the API server until none ends in time.
// It returns the index of that Lease, or -1.
func (w *waiter) prepare(ctx context.Context, readings []reading) (turn int, err error) {
	turn, w.waiters = -1, 0
	var readers []*nodeReader
	for i, r := range readings {
		nodes, waiters := newNodeReader(w.client, r.ledger, r.ticket, r.at.now), r.ledger.Check.Waiters
		if nodes.audited {
			if err := nodes.findPending(ctx, kube.Cached); err != nil {
				return -1, err
			}
			waiters = len(nodes.pending)
		}
		if waiters >= w.waiters {
			turn, w.waiters = i, waiters
		}
		readings[i].nodes, readers = nodes, append(readers, nodes)
	}
	shareOut(readers)
	if w.waiters <= maxRacing {
		return -1, nil
	}
	r := readings[turn]
	r.ledger.Check.Waiters, r.ledger.Check.Looking = w.waiters, r.at.now.UTC()
	return turn, store(ctx, w.client, r.lease, r.ledger)
}

// giveBack frees the slots of a node that did not get them all, with no cooldown, once no grant can rest on them.
// Else it would keep its pool waiting for a budget that the pool's other nodes may not need.
func (w *waiter) giveBack(ctx context.Context) error {
	for coverage, seen := range w.seen {
		if w.claim.Out || !seen.listed || !seen.unused && !w.grantOver(w.grantedAt) {
			continue
		}
		if err := release(ctx, w.client, w.clock, ticketFor(w.claim, state.Budget{Coverage: coverage})); err != nil {
			return err
		}
		seen.listed = false
	}
	return nil
}
