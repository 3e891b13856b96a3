// Package gates does the I/O of the readiness gates that need some. It only
// looks; package gate decides what the results mean.
package gates

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"sync"

	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/hostfs"
	"github.com/nodemark/nodemark/internal/kube"
)

// Options say where the gates look.
type Options struct {
	Client *kube.Client
	Node   string
	Root   hostfs.Root
	Clock  clock.Clock
}

type result = facts.Fact[facts.Probe]

// Watch tests the gates until ctx ends. Whenever a result changes it reports all that it has, by the gate's name.
func Watch(ctx context.Context, o Options, gates []gate.Gate, report func(map[string]facts.Fact[facts.Probe])) {
	b := &resultSet{results: map[string]result{}, report: report}
	namespaces := map[string][]*daemonSet{}
	var running sync.WaitGroup
	for _, g := range gates {
		post := func(r result) { b.post(g.Name, r) }
		switch target := g.Target.(type) {
		case gate.DaemonSet:
			d := newDaemonSet(o, target, post)
			namespaces[target.Namespace] = append(namespaces[target.Namespace], d)
			running.Go(func() { d.follow(ctx) })
		case gate.File:
			running.Go(func() { poll(ctx, o.Clock, fileProbe(o.Root, target), post) })
		case gate.TCP:
			running.Go(func() { poll(ctx, o.Clock, tcpProbe(target.For(o.Node)), post) })
		case gate.HTTP:
			running.Go(func() { poll(ctx, o.Clock, httpProbe(target.For(o.Node)), post) })
		case gate.PromQL:
			running.Go(func() { pollGently(ctx, o.Clock, promQLProbe(target.For(o.Node)), post) })
		default:
			post(facts.Fail[facts.Probe](fmt.Errorf("there is no probe for a %T", target)))
		}
	}
	for namespace, sets := range namespaces {
		running.Go(func() { watchPods(ctx, o, namespace, sets) })
	}
	running.Wait()
}

// resultSet holds the latest results, and passes on only what is new.
type resultSet struct {
	report func(map[string]result)

	mu      sync.Mutex
	results map[string]result
}

func (b *resultSet) post(name string, r result) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !reflect.DeepEqual(b.results[name], r) {
		b.results[name] = r
		b.report(maps.Clone(b.results))
	}
}
