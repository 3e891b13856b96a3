// Package slots lets a node into maintenance when its budgets allow it.
//
// There is no leader. A waiter has its claim on its own Node. It reads a
// budget's Lease, then the Nodes, and adds itself to the Lease by
// compare-and-swap. That order makes the count safe: whoever was let in before
// the Lease was read is on it or is seen to be out, and whoever is let in
// afterwards makes the swap fail.
//
// Every node takes its budgets in the same order, and holds none while it waits
// for another, so no two can block each other.
package slots

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/agent/internal/sleep"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/state"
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

// ticket is a claim, as one budget sees it.
type ticket struct {
	Node  string
	UID   types.UID
	Claim string
	Out   bool
	state.Budget
}

func ticketFor(claim stage.SlotClaim, b state.Budget) ticket {
	return ticket{claim.Node, claim.UID, claim.Claim, claim.Out, b}
}

// Acquire asks for a slot until ctx ends, and reports each new answer.
// A grant is short, and is renewed for as long as the limits allow it.
func Acquire(ctx context.Context, client *kube.Client, clk clock.Clock, claim stage.SlotClaim, report func(facts.Fact[facts.Slot])) {
	w := newWaiter(client, clk, claim)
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

// Release takes an ended claim off each of its Leases that lists it.
func Release(ctx context.Context, client *kube.Client, clk clock.Clock, claim stage.SlotClaim) error {
	var errs []error
	// Last first, so that whoever finds room in a pool finds it in the fleet too.
	for _, b := range slices.Backward(slices.Concat(claim.Needs...)) {
		errs = append(errs, release(ctx, client, clk, ticketFor(claim, b)))
	}
	return errors.Join(errs...)
}

func release(ctx context.Context, client *kube.Client, clk clock.Clock, t ticket) error {
	for retry := (wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Jitter: 2, Steps: 7}); ; {
		err := tryRelease(ctx, client, t, clk.Now())
		if !lostRace(err) || retry.Steps == 0 || !sleep.For(ctx, clk, retry.Step()) {
			return err
		}
	}
}

func tryRelease(ctx context.Context, client *kube.Client, claim ticket, now time.Time) error {
	lease, err := client.GetLease(ctx, leaseName(claim.Coverage))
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
