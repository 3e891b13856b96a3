package agent

import (
	"context"
	"reflect"
	"sync"

	"github.com/nodemark/nodemark/agent/internal/rules"
	"github.com/nodemark/nodemark/detect"
	"github.com/nodemark/nodemark/internal/facts"
)

// knowledge is where sources and workers leave their facts for the loop.
type knowledge struct {
	wake func()

	mu    sync.Mutex
	facts facts.Facts
}

func (k *knowledge) snapshot() facts.Facts {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.facts
}

// update changes the facts and asks for a new plan. Snapshots share maps and
// slices, so change must replace them and not write to them.
func (k *knowledge) update(change func(*facts.Facts)) {
	k.mu.Lock()
	change(&k.facts)
	k.mu.Unlock()
	k.wake()
}

// learn takes in the result of a source's attempt.
func (a *agent) learn(change func(*facts.Facts)) {
	a.knowledge.update(func(f *facts.Facts) {
		before := f.Sources()
		change(f)
		after := f.Sources()
		a.metrics.observeSources(after)
		a.reporter.sources(before, after)
	})
}

func (a *agent) detect(ctx context.Context) {
	options := a.Detect
	options.NVMLPace = a.workers.pace
	detect.Watch(ctx, options, func(m facts.Machine) {
		if !reflect.DeepEqual(m, a.knowledge.snapshot().Machine) { // else it is not worth a plan
			a.learn(func(f *facts.Facts) { f.Machine = m })
		}
	})
}

func (a *agent) watchRules(ctx context.Context) {
	rules.Follow(ctx, a.Config, a.Clock, func(r facts.Fact[[]facts.Rule]) { a.learn(func(f *facts.Facts) { f.Rules = r }) })
}
