package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/nodemark/nodemark/test/internal/rig"
)

// rollout is a maintenance of every node.
type rollout struct {
	budgets []budget
	// claims lasts from the first request for maintenance until every node is out, or has said what it waits for.
	claims    traffic
	stretches []stretch
}

// stretch is a steady part of a rollout.
type stretch struct {
	traffic
	// finished is how many nodes came back into service.
	finished int
}

// total adds up the claims and the stretches.
func (r *rollout) total() stretch {
	all := stretch{traffic: r.claims}
	all.name = "rollout: all of it"
	for _, s := range r.stretches {
		all.exchanges = slices.Concat(all.exchanges, s.exchanges)
		all.took += s.took
		all.sent += s.sent
		all.received += s.received
		all.finished += s.finished
	}
	return all
}

func (f *fleet) rollOut(ctx context.Context) (*rollout, error) {
	ctx, fail := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer fail(nil)

	nodes := f.cluster.Client.CoreV1().Nodes()
	now, err := nodes.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, fmt.Errorf("list the Nodes: %w", err)
	}
	// The server drops a watcher that falls behind. This one resumes where it was.
	versions, err := watchtools.NewRetryWatcherWithContext(ctx, now.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: nodes.Watch})
	if err != nil {
		return nil, fmt.Errorf("watch the Nodes: %w", err)
	}
	c := newCensus(budgetsOf(len(f.nodes), f.slots))
	background.Go(func() {
		for event := range versions.ResultChan() {
			if node, ok := event.Object.(*corev1.Node); ok {
				if err := c.see(node); err != nil {
					fail(err)
				}
			}
		}
		fail(errors.New("the watch on the Nodes broke, so the limits can no longer be checked"))
	})

	r := &rollout{}
	if r.claims, err = f.askAll(ctx, c); err != nil {
		return nil, err
	}
	for _, hold := range []time.Duration{f.hold, 0} {
		s, err := f.drive(ctx, c, hold, r.total().finished)
		if err != nil {
			return nil, err
		}
		r.stretches = append(r.stretches, s)
	}
	r.budgets = c.usage()
	return r, context.Cause(ctx)
}

func (f *fleet) askAll(ctx context.Context, c *census) (traffic, error) {
	end := f.record("rollout: claims")
	err := f.atPace(ctx, func(node rig.Node) error {
		_, err := node.Annotate(ctx, requestKey, "true")
		return err
	})
	if err != nil {
		return traffic{}, err
	}
	err = await(ctx, func() error {
		if t := c.tally(); t.claimed < len(f.nodes) || !c.saturated() {
			return fmt.Errorf("%d nodes have claimed a slot, and not all have gone out that may", t.claimed)
		}
		return f.meter.quiet("patch ")
	})
	return end(), err
}

// drive ends each maintenance when it has lasted for hold. It goes on for a stretch, or with no hold to the end of the rollout.
func (f *fleet) drive(ctx context.Context, c *census, hold time.Duration, before int) (stretch, error) {
	name := "rollout: each ends at once"
	if hold > 0 {
		name = "rollout: each lasts " + hold.String()
	}
	end := f.record(name)
	for began := time.Now(); (hold == 0 || time.Since(began) < f.stretch) && c.tally().finished < len(f.nodes); {
		if c.stalled(hold + patience) {
			return stretch{}, fmt.Errorf("the rollout has stalled, with %d nodes finished", c.tally().finished)
		}
		due := c.takeDue(hold)
		err := forEach(ctx, len(due), 0, func(i int) error {
			_, err := rig.Node{Client: f.cluster.Client, Name: due[i]}.Annotate(ctx, requestKey, "")
			return err
		})
		if err == nil {
			err = rig.Pause(ctx, 20*time.Millisecond)
		}
		if err != nil {
			return stretch{}, err
		}
	}
	return stretch{end(), c.tally().finished - before}, nil
}
