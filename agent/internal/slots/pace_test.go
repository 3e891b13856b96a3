package slots

import (
	"testing"
	"time"

	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/state"
)

// grantsIn has a waiter try every 10 ms for a slot that is always free.
func grantsIn(span time.Duration, l ledger, claim stage.SlotClaim) (grants int) {
	for passed := time.Duration(0); passed < span; passed += 10 * time.Millisecond {
		at := moment{now: noon().Add(passed)}
		if !shouldReadNodes(l, claim, at) {
			continue
		}
		var granted bool
		if l, granted = decide(l, audit(node("b", "")), claim, at); granted {
			grants++
		}
		l.Holders = nil
	}
	return grants
}

func TestARolloutHasABurstOfGrantsAndThenFourASecond(t *testing.T) {
	slots := func(n int) stage.SlotClaim { return claimOf(state.Limits{MaxNodes: n}) }
	rollout, notice := slots(3), claimOf(state.Limits{MaxNodes: 3}, state.Limits{MinServing: 1})
	pacedUntil := func(d time.Duration) ledger { return ledger{Check: check{Paced: noon().Add(d)}} }
	for _, c := range []struct {
		name   string
		span   time.Duration
		ledger ledger
		claim  stage.SlotClaim
		want   int
	}{
		{"the burst", 200 * time.Millisecond, ledger{}, rollout, 10},
		{"a few dozen slots at once", 400 * time.Millisecond, ledger{}, slots(40), 40},
		{"but not hundreds", 700 * time.Millisecond, ledger{}, slots(500), 50 + 2},
		{"a minute", time.Minute, ledger{}, rollout, 10 + 4*60 - 1},
		{"a cause that cannot wait", time.Second, pacedUntil(minBurst * grantSpacing), notice, 100},
		{"a clock a little ahead holds others up for under a second", time.Second, pacedUntil(minBurst*grantSpacing + paceSkew), rollout, 1},
		{"a clock far ahead holds nobody up", 200 * time.Millisecond, pacedUntil(time.Hour), rollout, 10},
		{"a long rest saves up no more", 200 * time.Millisecond, pacedUntil(-time.Hour), rollout, 10},
	} {
		if got := grantsIn(c.span, c.ledger, c.claim); got != c.want {
			t.Errorf("%s: %d grants, want %d", c.name, got, c.want)
		}
	}
}
