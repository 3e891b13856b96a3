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
	// grantTime is how long the plan may act on a grant.
	grantTime = 2 * time.Second
	// grantEffectTime is how long a grant can have an effect: the plan's patch may be on its way when it lapses.
	grantEffectTime = grantTime + 3*time.Second
	// pollRate is how often in a second all waiters of a group together read its Lease, at most.
	pollRate = 30
	// largeCrowd is how many waiters are too many to race each other for a slot.
	largeCrowd = 60
)

// Acquire pursues a claim until ctx ends, and reports each new answer.
// A grant is short, and is renewed for as long as the limits bear it out.
func Acquire(ctx context.Context, client *kube.Client, clk clock.Clock, claim stage.SlotClaim, report func(facts.Fact[facts.Slot])) {
	// An earlier pursuit of the claim may have been granted a moment ago.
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
			// A lost race will do for a first answer, but replaces no other.
			if facts.Of(slot) != last && (err == nil || last.Unknown()) {
				last = facts.Of(slot)
				report(last)
			}
		default:
			// One hiccup is not worth a write to every waiting Node, nor is each new wording of an outage.
			if failures++; failures == 2 {
				last = facts.Fail[facts.Slot](err)
				report(last)
			}
		}
		if !sleep.For(ctx, clk, pause(slot, w.crowd, failures, clk.Since(began))) {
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

// waiter is one node's pursuit of a slot.
type waiter struct {
	client *kube.Client
	clock  clock.Clock
	claim  stage.SlotClaim

	crowd     int // how many wait, as last heard
	grantedAt time.Time
	// rebuild is the last ledger.Rebuild seen. It is timed on this node's clock, so skew cannot shorten it.
	rebuild     string
	rebuildSeen time.Time
}

// try reads the Lease and, if that leaves any hope, the Nodes, and writes back what it found.
func (w *waiter) try(ctx context.Context) (facts.Slot, error) {
	lease, err := w.client.GetLease(ctx, leaseName(w.claim))
	if apierrors.IsNotFound(err) {
		// It starts empty: to create is no compare-and-swap, since a Lease can come and go unseen.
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

	nodes, err := w.look(ctx, lease, l, at.now)
	if err != nil {
		return facts.Slot{}, err
	}
	l, granted := decide(l, nodes, w.claim, at)
	w.crowd = l.Check.Waiters
	sent := w.clock.Now() // the Lease is known to list the node at some time after this
	if err := store(ctx, w.client, lease, l); err != nil || !granted {
		return facts.Slot{}, err
	}
	w.grantedAt = sent
	return facts.Slot{Granted: true, Until: sent.Add(grantTime)}, nil
}

// look reads the Nodes. A large crowd takes turns at that: only one of them
// could store what it found, and such lists are dear to an older API server.
func (w *waiter) look(ctx context.Context, lease *kube.Lease, l ledger, now time.Time) (fleet, error) {
	s := newNodeReader(w.client, l, w.claim, now)
	if s.audited {
		if err := s.findPending(ctx, kube.Cached); err != nil {
			return fleet{}, err
		}
		w.crowd = len(s.pending)
	}
	if w.crowd > largeCrowd {
		l.Check.Waiters, l.Check.Looking = w.crowd, now.UTC()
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
	w.crowd = l.Check.Waiters
	return moment{
		now:            now,
		ownGrantOver:   now.Sub(w.grantedAt) >= grantEffectTime,
		lostGrantsOver: l.Rebuild != "" && now.Sub(w.rebuildSeen) >= grantEffectTime,
	}
}

// pause returns the time until the next try. It grows with the crowd, so that the
// load on the API server does not. A server that is slow or failing may not have
// let anyone count the crowd, so that makes it grow too.
func pause(slot facts.Slot, crowd, failures int, took time.Duration) time.Duration {
	if slot.Granted {
		return grantTime / 2
	}
	mean := max(time.Second<<min(failures, 3), time.Duration(crowd)*time.Second/pollRate, 3*took)
	return wait.Jitter(mean/2, 2)
}

func store(ctx context.Context, client *kube.Client, lease *kube.Lease, l ledger) error {
	if err := l.writeTo(lease); err != nil {
		return fmt.Errorf("encode the Lease %s: %w", lease.Name, err)
	}
	return client.UpdateLease(ctx, lease)
}

func lostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
