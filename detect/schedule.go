package detect

import (
	"cmp"
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
)

// firstRetry is the pause after a first failure. It doubles with each further one.
const firstRetry = time.Second

// schedule says when a source is next due, and where its results go.
type schedule struct {
	clock    clock.Clock
	interval time.Duration
	results  chan<- result
}

// repeat makes attempts until ctx ends. A value on wake brings the next one forward.
func (s schedule) repeat(ctx context.Context, wake <-chan struct{}, attempt func() outcome) {
	initial := wait.Backoff{Duration: firstRetry, Factor: 2, Steps: math.MaxInt, Cap: s.interval}
	for backoff := initial; ctx.Err() == nil; {
		o, pause := attempt(), s.interval
		if o.failed {
			pause = min(backoff.Step(), s.interval, cmp.Or(o.maxRetry, s.interval))
			// Up to a quarter early, so that a fleet that failed together does not retry together.
			pause = wait.Jitter(pause*3/4, 1.0/3)
		} else {
			backoff = initial
		}
		// The timer starts first, so that whoever sees the report and then steps
		// a fake clock finds it running.
		timer := s.clock.NewTimer(min(pause, cmp.Or(o.again, pause)))
		if !o.unchanged {
			s.send(ctx, o)
		}
		select {
		case <-timer.C():
		case <-wake:
		case <-ctx.Done():
		}
		timer.Stop()
	}
}

// send has o reported, unless ctx ends first.
func (s schedule) send(ctx context.Context, o outcome) {
	select {
	case s.results <- result{ctx, o}:
	case <-ctx.Done():
	}
}
