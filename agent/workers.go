package agent

import (
	"context"
	"maps"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/agent/internal/drain"
	"github.com/nodemark/nodemark/agent/internal/gates"
	"github.com/nodemark/nodemark/agent/internal/mirror"
	"github.com/nodemark/nodemark/agent/internal/slots"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
	"github.com/nodemark/nodemark/internal/plan/stage"
)

// workers do the I/O that the plan wants. Only the loop directs them.
type workers struct {
	Options
	knowledge *knowledge
	liveWants func(context.Context) (stage.Wants, error)
	mirror    *mirror.Mirror
	// pace holds the latest pace that detection has not picked up yet.
	pace     chan facts.Pace
	lastPace *facts.Pace

	probes, slot, drain, reboot job
	running                     sync.WaitGroup
}

// job is a worker that runs for as long as the same thing is wanted of it.
type job struct {
	want string // empty while it is idle
	stop context.CancelFunc
}

func newWorkers(o Options, k *knowledge, liveWants func(context.Context) (stage.Wants, error)) *workers {
	return &workers{
		Options: o, knowledge: k, liveWants: liveWants, pace: make(chan facts.Pace, 1),
		mirror: mirror.New(mirror.Options{Config: o.Config, Client: o.Mirror, Log: o.Log, Clock: o.Clock, Registry: o.Registry}),
	}
}

// direct starts and stops the workers after a plan has landed.
func (w *workers) direct(ctx context.Context, node *corev1.Node, wants stage.Wants) {
	w.hold(ctx, wants)
	w.mirror.Offer(node)

	var slot string
	if wants.Slot != nil {
		slot = wants.Slot.ID()
	}
	w.keep(ctx, &w.slot, slot, forgetSlot, func(ctx context.Context) {
		slots.Acquire(ctx, w.Client, w.Clock, *wants.Slot, reportTo(ctx, w, func(f *facts.Facts, answer facts.Fact[facts.Slot]) {
			f.Slot = facts.Map(answer, func(s facts.Slot) facts.Slot { s.For = slot; return s })
		}))
	})
	if wants.Release != nil {
		w.running.Go(func() {
			if err := slots.Release(ctx, w.Client, w.Clock, *wants.Release); err != nil && ctx.Err() == nil {
				w.Log.Warn("could not give the slot back; the next waiter will take it back", "error", err)
			}
		})
	}

	w.keep(ctx, &w.drain, wants.Drain.ID(), forgetDrain, func(ctx context.Context) {
		options := drain.Options{Client: w.Client, Node: node.Name, Order: *wants.Drain, LiveWants: w.liveWants, Log: w.Log, Clock: w.Clock}
		drain.Run(ctx, options, reportTo(ctx, w, func(f *facts.Facts, d facts.Fact[facts.Drain]) { f.Drain = d }))
	})
	w.keep(ctx, &w.reboot, wants.Reboot, forgetReboot, func(ctx context.Context) {
		w.orderReboot(ctx, wants.Reboot, reportTo(ctx, w, func(f *facts.Facts, r facts.Fact[facts.Reboot]) { f.Reboot = r }))
	})
}

func forgetProbes(f *facts.Facts) { f.Probes = nil }

func forgetSlot(f *facts.Facts) { f.Slot = facts.Fact[facts.Slot]{} }

func forgetDrain(f *facts.Facts) { f.Drain = facts.Fact[facts.Drain]{} }

func forgetReboot(f *facts.Facts) { f.Reboot = facts.Fact[facts.Reboot]{} }

// rest stops the work for a Node that is gone.
func (w *workers) rest(ctx context.Context) {
	w.keep(ctx, &w.probes, "", forgetProbes, nil)
	w.keep(ctx, &w.slot, "", forgetSlot, nil)
	w.keep(ctx, &w.drain, "", forgetDrain, nil)
	w.keep(ctx, &w.reboot, "", forgetReboot, nil)
}

// hold does what is safe whether or not the plan has landed: it directs the
// work that only looks, and ends a drain that is no longer wanted.
func (w *workers) hold(ctx context.Context, wants stage.Wants) {
	if w.lastPace == nil || *w.lastPace != wants.NVML {
		select {
		case <-w.pace:
		default:
		}
		w.pace <- wants.NVML
		w.lastPace = &wants.NVML
	}
	if wants.Drain.ID() != w.drain.want {
		w.keep(ctx, &w.drain, "", forgetDrain, nil)
	}

	var names strings.Builder
	for _, g := range wants.Probes {
		names.WriteString(g.Name + "\n")
	}
	w.keep(ctx, &w.probes, names.String(), forgetProbes, func(ctx context.Context) {
		options := gates.Options{Client: w.Client, Node: string(w.Config.NodeName), Root: hostfs.Root(w.Config.HostRoot), Clock: w.Clock}
		gates.Watch(ctx, options, wants.Probes, reportTo(ctx, w, func(f *facts.Facts, results map[string]facts.Fact[facts.Probe]) {
			f.Probes = maps.Clone(results)
		}))
	})
}

// keep makes a job do what is wanted. If that has changed, the job is stopped,
// its facts are forgotten, and unless nothing is wanted it runs anew.
func (w *workers) keep(ctx context.Context, j *job, want string, forget func(*facts.Facts), run func(context.Context)) {
	if want == j.want {
		return
	}
	if j.want != "" {
		j.stop()
		w.knowledge.update(forget)
	}
	if j.want = want; want != "" {
		ctx, j.stop = context.WithCancel(ctx)
		w.running.Go(func() { run(ctx) })
	}
}

// reportTo returns the way for a job to store its results, which shuts when the job is stopped.
func reportTo[T any](ctx context.Context, w *workers, store func(*facts.Facts, T)) func(T) {
	return func(result T) {
		w.knowledge.update(func(f *facts.Facts) {
			if ctx.Err() == nil {
				store(f, result)
			}
		})
	}
}

func (w *workers) wait() { w.running.Wait() }
