package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nodemark/nodemark/test/internal/rig"
)

const (
	// patience bounds a wait for a whole fleet.
	patience = 3 * time.Minute
	// lull is how long the agents must have sent nothing for a phase to be over.
	lull = 2 * time.Second
)

// await repeats check until it returns nil. When patience is over, it returns the last error.
func await(ctx context.Context, check func() error) error {
	for deadline := time.Now().Add(patience); ; {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting: %w", err)
		}
		if err := rig.Pause(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}

// forEach calls do for 0 to n-1, a few at a time and at most one a gap. The first error ends it.
func forEach(ctx context.Context, n int, gap time.Duration, do func(i int) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	room := make(chan struct{}, 8)
	began := time.Now()
	for i := 0; i < n && rig.Pause(ctx, time.Until(began.Add(time.Duration(i)*gap))) == nil; i++ {
		room <- struct{}{}
		running.Go(func() {
			if err := do(i); err != nil {
				fail(err)
			}
			<-room
		})
	}
	running.Wait()
	return context.Cause(ctx)
}
