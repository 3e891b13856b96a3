package detect

import (
	"context"
	"reflect"
	"sync"

	"github.com/nodemark/nodemark/internal/facts"
)

// once runs each source as soon as what it depends on has answered.
func once(ctx context.Context, sources []runner) facts.Machine {
	sup := newSupervisor(sources)
	defer sup.stop()
	attempt := func(ctx context.Context, s runner, input string) {
		sup.results <- result{ctx, s.attempt(ctx, input)}
	}
	for running := sup.restartChanged(ctx, attempt); running > 0; running-- {
		(<-sup.results).store(&sup.machine)
		running += sup.restartChanged(ctx, attempt)
	}
	return sup.machine
}

func watch(ctx context.Context, sources []runner, when schedule, report func(facts.Machine)) {
	sup := newSupervisor(sources)
	defer sup.stop()
	when.results = sup.results
	loop := func(ctx context.Context, s runner, input string) { s.run(ctx, input, when) }
	sup.restartChanged(ctx, loop)
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-sup.results:
			if r.ctx.Err() == nil { // else its input has changed, or we are stopping
				r.store(&sup.machine)
				sup.restartChanged(ctx, loop)
				report(sup.machine)
			}
		}
	}
}

// supervisor holds what is known, and starts and stops the sources. One goroutine
// owns it; the sources only send it results.
type supervisor struct {
	machine facts.Machine
	tasks   []task
	results chan result
	loops   sync.WaitGroup
}

type task struct {
	source runner
	input  facts.Fact[string]
	stop   context.CancelFunc
}

type result struct {
	ctx context.Context
	outcome
}

func newSupervisor(sources []runner) *supervisor {
	sup := &supervisor{results: make(chan result)}
	for _, s := range sources {
		sup.tasks = append(sup.tasks, task{source: s, stop: func() {}})
	}
	return sup
}

// restartChanged restarts every source whose input has changed, and returns how
// many loops it started. It runs before each report, so that no report pairs a new
// GPU with NVML's earlier answer that there is none.
func (sup *supervisor) restartChanged(ctx context.Context, loop func(context.Context, runner, string)) (started int) {
	for i := range sup.tasks {
		s := &sup.tasks[i]
		input := s.source.input(sup.machine)
		if reflect.DeepEqual(input, s.input) {
			continue
		}
		s.stop()
		s.input = input
		s.source.reset(&sup.machine, input)
		if value, known := input.Get(); known {
			loopCtx, stop := context.WithCancel(ctx)
			s.stop = stop
			sup.loops.Go(func() { loop(loopCtx, s.source, value) })
			started++
		}
	}
	return started
}

func (sup *supervisor) stop() {
	for _, s := range sup.tasks {
		s.stop()
	}
	sup.loops.Wait()
}
