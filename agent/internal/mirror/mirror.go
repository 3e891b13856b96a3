// Package mirror copies labels and taints to the Node of the same name in a
// second cluster. It has a goroutine, a watch and a record of its own, so the
// first cluster never waits for the second.
package mirror

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/agent/internal/history"
	"github.com/nodemark/nodemark/agent/internal/sleep"
	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/setting"
)

// Options say what to copy, and where to.
type Options struct {
	Config config.Config
	// Client is the second cluster's. Without one the mirror does nothing.
	Client   *kube.Client
	Log      *slog.Logger
	Clock    clock.Clock
	Registry prometheus.Registerer
}

// Mirror is the one writer of the second cluster's Node.
type Mirror struct {
	Options
	original atomic.Pointer[corev1.Node]
	woken    sleep.Wakeup
	watch    *kube.NodeWatch
	inSync   prometheus.Gauge

	// These are Run's alone.
	history       history.Book
	obstacles     []string // those that were logged and still hold
	failureLogged time.Time
}

// New returns a mirror that has yet to be run.
func New(o Options) *Mirror {
	m := &Mirror{Options: o}
	if o.Client == nil {
		return m
	}
	m.woken = sleep.NewWakeup()
	m.watch = o.Client.WatchNode(string(o.Config.NodeName), m.woken.Notify)
	m.inSync = promauto.With(o.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "nodemark_mirror_in_sync", Help: "1 if the second cluster's Node has a copy of every mirrored label and taint.",
	})
	return m
}

// Offer hands over the latest version of the Node to copy from. It never blocks.
func (m *Mirror) Offer(node *corev1.Node) {
	if m.Client != nil && m.original.Swap(node) != node {
		m.woken.Notify()
	}
}

// Run keeps the copy up to date until ctx ends.
func (m *Mirror) Run(ctx context.Context) {
	if m.Client == nil {
		return
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { m.watch.Run(ctx) })

	for retry := sleep.Backoff(); ctx.Err() == nil; {
		original := m.original.Load()
		target, err := m.watch.Node()
		if original == nil || target == nil || err != nil {
			// The watch has pauses of its own, and wakes the mirror when there is news.
			m.reportFailure(ctx, err)
			m.woken.Wait(ctx, m.Clock, time.Time{})
			continue
		}
		wakeAt, err := m.reconcile(ctx, original, target)
		if err != nil {
			// Not woken.Wait: a change in the first cluster must not cut the backoff short.
			m.reportFailure(ctx, err)
			sleep.For(ctx, m.Clock, retry.Step())
			continue
		}
		retry, m.failureLogged = sleep.Backoff(), time.Time{}
		m.woken.Wait(ctx, m.Clock, wakeAt)
	}
}

// reconcile brings the copy in line, and returns when a change that was held back is due.
func (m *Mirror) reconcile(ctx context.Context, original, target *corev1.Node) (wakeAt time.Time, err error) {
	if target.UID == original.UID {
		return time.Time{}, fmt.Errorf("%s leads to this node's own cluster; give it the second cluster's", m.Config.Naming.Of(setting.MirrorKubeconfig))
	}
	inquiry := history.Inquiry{Book: &m.history, Client: m.Client, Watch: m.watch, Clock: m.Clock, Wake: m.woken.Notify}
	for {
		backoff := stage.Backoff{History: m.history.Of(target.UID), Now: m.Clock.Now()}
		c, err := planCopy(m.Config, original, target, backoff.Allows)
		if err != nil {
			return time.Time{}, err
		}
		if err = m.write(ctx, target, c); err == nil {
			m.report(c, backoff)
			return backoff.Next(c.Vetoed), nil
		}
		if target, err = inquiry.LearnFrom(ctx, target, c.Changes, err); err != nil {
			return time.Time{}, err
		}
		original = m.original.Load()
	}
}

func (m *Mirror) write(ctx context.Context, target *corev1.Node, c copyPlan) error {
	if len(c.Changes) > 0 {
		m.inSync.Set(0) // the patch may hang
	}
	if m.Config.DryRun {
		return nil
	}
	patched, err := m.Client.PatchNode(ctx, target, c.Node)
	if err != nil || patched == target {
		return err
	}
	m.watch.Saw(patched)
	m.history.Landed(c.Changes, m.Clock.Now())
	if c.damage != nil {
		m.Log.Warn("rebuilt the damaged record of the mirror Node; copies outside nodemark.io/ now count as another writer's",
			"error", c.damage, "movedTo", damagedKey)
	}
	if len(c.Changes) > 0 {
		var changes []string
		for _, change := range c.Changes {
			changes = append(changes, change.String())
		}
		m.Log.Info("patched the mirror Node", "changes", changes)
	}
	return nil
}

// report shows what keeps the copy from being complete.
func (m *Mirror) report(c copyPlan, backoff stage.Backoff) {
	var obstacles []string
	for _, change := range c.Vetoed {
		why := "another writer keeps changing the " + change.ID.String() + ", so it is written less and less often"
		if message, refused := backoff.Refusal(change); refused {
			why = "the API server refuses the change " + change.String() + ": " + message
		} else if backoff.Undecided(change) {
			why = "the change " + change.String() + " was part of a refused patch, and waits for the search for those at fault"
		}
		obstacles = append(obstacles, why)
	}
	for _, change := range c.Contested {
		obstacles = append(obstacles, "another writer has set the "+change.ID.String()+"; to take it over, list the key in "+m.Config.Naming.Of(setting.Adopt))
	}
	if m.Config.DryRun {
		for _, change := range c.Changes {
			obstacles = append(obstacles, "dry run: would make the change "+change.String())
		}
	}
	for _, o := range obstacles {
		if !slices.Contains(m.obstacles, o) {
			m.Log.Warn("the mirror Node is out of sync", "reason", o)
		}
	}
	if m.obstacles = obstacles; len(obstacles) == 0 {
		m.inSync.Set(1)
	} else {
		m.inSync.Set(0)
	}
}

// reportFailure shows that the copy cannot be kept up, and logs why once a minute.
func (m *Mirror) reportFailure(ctx context.Context, err error) {
	m.inSync.Set(0)
	if now := m.Clock.Now(); err != nil && ctx.Err() == nil && now.Sub(m.failureLogged) >= time.Minute {
		m.Log.Warn("cannot keep the mirror Node up to date; retrying", "error", err)
		m.failureLogged = now
	}
}
