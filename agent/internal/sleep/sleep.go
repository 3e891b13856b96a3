// Package sleep is how the agent's loops wait: for a while, for news, or to try again.
package sleep

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
)

// For waits for d. It reports false if ctx ends first.
func For(ctx context.Context, clk clock.Clock, d time.Duration) bool {
	timer := clk.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C():
		return true
	}
}

// Wakeup wakes a loop. Notifications during a pass add up to one more pass.
type Wakeup chan struct{}

// NewWakeup returns a Wakeup with no notification waiting.
func NewWakeup() Wakeup { return make(Wakeup, 1) }

// Notify never blocks.
func (w Wakeup) Notify() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// Wait returns after a Notify or when ctx ends, or at until unless that is zero. It reports whether it was notified.
func (w Wakeup) Wait(ctx context.Context, clk clock.Clock, until time.Time) bool {
	var due <-chan time.Time
	if !until.IsZero() {
		timer := clk.NewTimer(until.Sub(clk.Now()))
		defer timer.Stop()
		due = timer.C()
	}
	select {
	case <-w:
		return true
	case <-ctx.Done():
	case <-due:
	}
	return false
}

// Backoff returns the pauses after a write that keeps failing.
func Backoff() wait.Backoff {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 10, Cap: 5 * time.Second}
}
