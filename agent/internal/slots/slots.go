// Package slots lets a node into maintenance when the fleet's limits allow it.
//
// There is no leader. A waiter has its claim on its own Node. It reads its
// group's Lease, then the Nodes, and adds itself to the Lease by
// compare-and-swap. That order makes the count safe: whoever was let in before
// the Lease was read is on it or is seen to be out, and whoever is let in
// afterwards makes the swap fail.
package slots

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/agent/internal/sleep"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/plan/stage"
)

const (
	// grantTime is how long the plan may act on a grant, besides the time for a write that is under way.
	grantTime = 2 * time.Second
	// grantEffectTime is how long a grant can still take a node out: the patch may be in flight when the grant lapses.
	grantEffectTime = grantTime + 3*time.Second
	// pollRate is how often in a second all waiters of a group together read its Lease, at most.
	pollRate = 30
	// maxRacing is the most waiters that may all read the Nodes at once. More take turns.
	maxRacing = 60
)

// Acquire asks for a slot until ctx ends, and reports each new answer.
// A grant is short, and is renewed for as long as the limits allow it.
func Acquire(ctx context.Context, client *kube.Client, clk clock.Clock, claim stage.SlotClaim, report func(facts.Fact[facts.Slot])) {
	// An earlier call for the same claim may have got a grant a moment ago.
	w := waiter{client: client, clock: clk, claim: claim, grantedAt: clk.Now()}
	var last facts.Fact[facts.Slot]
	for failures := 0; ; {
		began := clk.Now()
		slot, err := w.try(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil || lostRace(err):
			failures = 0
			// A lost race says nothing new, so it is reported only as the first answer.
			if facts.Of(slot) != last && (err == nil || last.Unknown()) {
				last = facts.Of(slot)
				report(last)
			}
		default:
			// Each report is a write to the Node, so an outage is reported once, and a single failure never.
			if failures++; failures == 2 {
				last = facts.Fail[facts.Slot](err)
				report(last)
			}
		}
		if !sleep.For(ctx, clk, pause(slot, w.waiters, failures, clk.Since(began))) {
			return
		}
	}
}

// Release takes an ended claim off its Lease, if it is there.
func Release(ctx context.Context, client *kube.Client, clk clock.Clock, claim stage.SlotClaim) error {
	for retry := (wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Jitter: 2, Steps: 7}); ; {
		err := release(ctx, client, claim, clk.Now())
		if !lostRace(err) || retry.Steps == 0 || !sleep.For(ctx, clk, retry.Step()) {
			return err
		}
	}
}

func release(ctx context.Context, client *kube.Client, claim stage.SlotClaim, now time.Time) error {
	lease, err := client.GetLease(ctx, leaseName(claim))
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	l := openLedger(lease)
	if !l.lists(claim) {
		return nil
	}
	l.free(func(h holder) bool { return h.is(claim) }, claim.Cooldown, now)
	return store(ctx, client, lease, l)
}

// waiter is one node that waits for a slot.
type waiter struct {
	client *kube.Client
	clock  clock.Clock
	claim  stage.SlotClaim

	waiters   int // in the group, as last read
	grantedAt time.Time
	// writeTime is how long the last write took. A patch of a Node, here or elsewhere, may be as slow.
	writeTime time.Duration
	// rebuild is the last ledger.Rebuild seen. It is timed on this node's clock, so skew cannot shorten it.
	rebuild     string
	rebuildSeen time.Time
}

// try reads the Lease and, if there may be room, the Nodes, and writes back what it found.
func (w *waiter) try(ctx context.Context) (facts.Slot, error) {
	lease, err := w.client.GetLease(ctx, leaseName(w.claim))
	if apierrors.IsNotFound(err) {
		// A grant never creates the Lease: another could have been made and deleted since the read.
		lease, err = w.client.CreateLease(ctx, leaseName(w.claim))
	}
	if err != nil {
		return facts.Slot{}, err
	}
	l := openLedger(lease)
	at := w.observe(l)
	if !shouldReadNodes(l, w.claim, at) {
		return facts.Slot{}, nil
	}

	nodes, err := w.readNodes(ctx, lease, l, at.now)
	if err != nil {
		return facts.Slot{}, err
	}
	l, slot := decide(l, nodes, w.claim, at)
	w.waiters = l.Check.Waiters
	sent := w.clock.Now()
	err = store(ctx, w.client, lease, l)
	if w.writeTime = w.clock.Since(sent); err != nil || !slot.Granted {
		return facts.Slot{}, err
	}
	// The time runs from the answer, or a slow API server would use it all up.
	w.grantedAt = w.clock.Now()
	slot.Until = w.grantedAt.Add(grantTime + w.writeTime)
	return slot, nil
}

// readNodes first takes a turn on the Lease, if many wait. Only one of them could store what it
// found, and without turns their lists slow the API server until none ends in time.
func (w *waiter) readNodes(ctx context.Context, lease *kube.Lease, l ledger, now time.Time) (fleet, error) {
	s := newNodeReader(w.client, l, w.claim, now)
	if s.audited {
		if err := s.findPending(ctx, kube.Cached); err != nil {
			return fleet{}, err
		}
		w.waiters = len(s.pending)
	}
	if w.waiters > maxRacing {
		l.Check.Waiters, l.Check.Looking = w.waiters, now.UTC()
		if err := store(ctx, w.client, lease, l); err != nil {
			return fleet{}, err
		}
	}
	return s.read(ctx)
}

// observe takes note of a ledger that has just been read.
func (w *waiter) observe(l ledger) moment {
	now := w.clock.Now()
	if l.Rebuild != w.rebuild {
		w.rebuild, w.rebuildSeen = l.Rebuild, now
	}
	w.waiters = l.Check.Waiters
	effect := grantEffectTime + 3*w.writeTime // the grant's answer, a write that was under way, and the patch
	return moment{
		now:            now,
		ownGrantOver:   now.Sub(w.grantedAt) >= effect,
		lostGrantsOver: l.Rebuild != "" && now.Sub(w.rebuildSeen) >= effect,
	}
}

// pause returns the time until the next try. It grows with the number of waiters, so that
// the load on the API server does not. It also grows while the server is slow or failing,
// since that number may then be out of date.
func pause(slot facts.Slot, waiters, failures int, took time.Duration) time.Duration {
	if slot.Granted {
		return grantTime / 2
	}
	mean := max(time.Second<<min(failures, 3), time.Duration(waiters)*time.Second/pollRate, 3*took)
	return wait.Jitter(mean/2, 2)
}

func store(ctx context.Context, client *kube.Client, lease *kube.Lease, l ledger) error {
	if err := l.writeTo(lease); err != nil {
		return fmt.Errorf("encode the Lease %s: %w", lease.Name, err)
	}
	return client.UpdateLease(ctx, lease)
}

func lostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
