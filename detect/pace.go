package detect

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
)

// slowInterval is the time between two attempts at the pace Slow.
const slowInterval = 5 * time.Minute

// paced is a source that is told how often it may be read.
type paced[T any] struct {
	source[T]
	hasResult atomic.Bool

	// lock is held by one run at a time. The pace is kept across runs, since it is sent only once.
	lock    chan struct{}
	paces   <-chan facts.Pace
	pace    facts.Pace
	hasPace bool
}

func withPace[T any](s source[T], paces <-chan facts.Pace) runner {
	if paces == nil {
		return s
	}
	return &paced[T]{source: s, paces: paces, lock: make(chan struct{}, 1)}
}

func (p *paced[T]) reset(m *facts.Machine, input facts.Fact[string]) {
	p.source.reset(m, input)
	p.hasResult.Store(false)
}

func (p *paced[T]) run(ctx context.Context, input string, when schedule) {
	p.lock <- struct{}{}
	defer func() { <-p.lock }()
	for len(p.paces) > 0 { // sent while nothing ran
		p.pace, p.hasPace = <-p.paces, true
	}
	if !p.hasPace {
		p.awaitChange(ctx)
	}
	for ctx.Err() == nil {
		paceCtx, stop := context.WithCancel(ctx)
		pace := p.pace
		var wg sync.WaitGroup
		wg.Go(func() { p.runAt(paceCtx, pace, input, when) })
		p.awaitChange(ctx)
		stop()
		wg.Wait()
	}
}

// awaitChange returns when there is a new pace, or ctx has ended.
func (p *paced[T]) awaitChange(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case pace, open := <-p.paces:
			if !open {
				p.paces = nil
			} else if !p.hasPace || pace != p.pace {
				p.pace, p.hasPace = pace, true
				return
			}
		}
	}
}

// runAt works at one pace until ctx ends.
func (p *paced[T]) runAt(ctx context.Context, pace facts.Pace, input string, when schedule) {
	switch pace {
	case facts.Paused:
		when.send(ctx, p.trackResult(false, p.outcome(facts.Fail[T](facts.ErrPaused))))
	case facts.Slow:
		skipFirst := p.hasResult.Load()
		when.interval = slowInterval
		when.repeat(ctx, nil, func() outcome {
			if skipFirst {
				skipFirst = false
				return outcome{unchanged: true}
			}
			o := p.attempt(ctx, input)
			o.failed = false // a failure brings no earlier retry
			return p.trackResult(true, o)
		})
	case facts.Usual:
		// The GPUs may have been worked on, so the fact is pending again.
		when.send(ctx, p.trackResult(false, p.outcome(facts.Fact[T]{})))
		when.repeat(ctx, nil, func() outcome { return p.trackResult(true, p.attempt(ctx, input)) })
	}
}

// trackResult sets hasResult when o is stored. An outcome of a cancelled run is never stored.
func (p *paced[T]) trackResult(isResult bool, o outcome) outcome {
	store := o.store
	o.store = func(m *facts.Machine) {
		store(m)
		p.hasResult.Store(isResult)
	}
	return o
}
