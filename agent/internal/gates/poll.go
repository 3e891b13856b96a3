package gates

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/agent/internal/sleep"
	"github.com/nodemark/nodemark/internal/facts"
)

const (
	// closedInterval is short enough to notice an opening within a second.
	closedInterval = 400 * time.Millisecond
	openInterval   = time.Second
	probeTimeout   = 2 * time.Second
)

// probe tests a gate once. It returns soon after ctx ends.
type probe func(ctx context.Context) result

func opened() result { return facts.Of(facts.Probe{}) }

func closed(why string) result { return facts.Of(facts.Probe{Why: why}) }

// poll repeats a probe until ctx ends. An attempt does not wait for the one
// before it, or a port that drops packets would be seen to open a timeout late.
func poll(ctx context.Context, clk clock.Clock, test probe, post func(result)) {
	var (
		attempts sync.WaitGroup
		mu       sync.Mutex
		newest   int // the latest attempt that has finished
		interval = closedInterval
	)
	defer attempts.Wait()
	for attempt := 1; ctx.Err() == nil; attempt++ {
		attempts.Go(func() {
			bounded, cancel := context.WithTimeout(ctx, probeTimeout)
			defer cancel()
			r := test(bounded)

			mu.Lock()
			defer mu.Unlock()
			if attempt < newest || ctx.Err() != nil {
				return
			}
			if newest, interval = attempt, closedInterval; r == opened() {
				interval = openInterval
			}
			post(r)
		})

		// The attempt's own result says how long the pause is, so look again part of the way through.
		sleep.For(ctx, clk, closedInterval)
		mu.Lock()
		rest := interval - closedInterval
		mu.Unlock()
		if rest > 0 {
			sleep.For(ctx, clk, rest)
		}
	}
}
