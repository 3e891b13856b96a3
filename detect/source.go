package detect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
)

// grace is how long a cancelled read gets to clean up, such as to end a child
// process, before it is left behind.
const grace = time.Second

// source keeps one field of the Machine up to date.
type source[T any] struct {
	// what and advice make the error for a read that hangs.
	what, advice string
	field        func(*facts.Machine) *facts.Fact[T]
	// dependsOn, if set, picks what this source depends on. While that is not
	// known, nothing is read and the field takes its state.
	dependsOn func(facts.Machine) facts.Fact[string]
	// read makes one attempt, given the value that dependsOn picked.
	read    func(ctx context.Context, input string) facts.Fact[T]
	timeout time.Duration
	// maxRetry, if set, limits the pause after an attempt that found nothing.
	maxRetry time.Duration

	// reading is held until read returns. A read that is stuck in the kernel
	// cannot be ended, but no second one joins it.
	reading chan struct{}
}

// runner is a source of any type.
type runner interface {
	input(facts.Machine) facts.Fact[string]
	// reset forgets what was found for an earlier input.
	reset(m *facts.Machine, input facts.Fact[string])
	attempt(ctx context.Context, input string) outcome
	// run keeps the field up to date until ctx ends.
	run(ctx context.Context, input string, when schedule)
}

// outcome is the result of an attempt.
type outcome struct {
	store func(*facts.Machine)
	// failed is set if any part failed, or is about to change, so that the next attempt comes early.
	failed   bool
	maxRetry time.Duration
	// again, if set, limits the pause before the next attempt.
	again time.Duration
	// unchanged is set if there is nothing new to report.
	unchanged bool
}

func newSource[T any](s source[T]) source[T] {
	s.reading = make(chan struct{}, 1)
	return s
}

// onlyIf returns s, switched off unless on is set.
func (s source[T]) onlyIf(on bool) source[T] {
	if !on {
		s.dependsOn = func(facts.Machine) facts.Fact[string] { return facts.Disabled[string]() }
	}
	return s
}

func (s source[T]) input(m facts.Machine) facts.Fact[string] {
	if s.dependsOn == nil {
		return facts.Of("")
	}
	return s.dependsOn(m)
}

func (s source[T]) reset(m *facts.Machine, input facts.Fact[string]) {
	*s.field(m) = facts.Then(input, func(string) (pending facts.Fact[T]) { return pending })
}

func (s source[T]) run(ctx context.Context, input string, when schedule) {
	when.repeat(ctx, nil, func() outcome { return s.attempt(ctx, input) })
}

func (s source[T]) attempt(ctx context.Context, input string) outcome {
	return s.outcome(s.readInTime(ctx, input))
}

func (s source[T]) outcome(fact facts.Fact[T]) outcome {
	o := outcome{store: func(m *facts.Machine) { *s.field(m) = fact }}

	var scratch facts.Machine
	o.store(&scratch)
	probe, _ := scratch.NVML.Get()
	o.failed = probe.Joining() || slices.ContainsFunc(scratch.Sources(), func(s facts.Status) bool { return s.State == facts.Failed })
	if fact.Unknown() {
		o.maxRetry = s.maxRetry
	}
	return o
}

func (s source[T]) readInTime(ctx context.Context, input string) facts.Fact[T] {
	deadline := time.NewTimer(s.timeout)
	defer deadline.Stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	lock, done := s.reading, make(chan facts.Fact[T], 1)
	for ctx.Err() == nil {
		select {
		case lock <- struct{}{}:
			lock = nil
			go func() {
				defer func() { <-s.reading }()
				done <- s.read(ctx, input)
			}()
		case fact := <-done:
			return fact
		case <-deadline.C:
			return facts.Fail[T](fmt.Errorf("read %s: no answer within %s; %s", s.what, s.timeout, s.advice))
		case <-ctx.Done():
		}
	}
	if lock == nil {
		select {
		case <-done:
		case <-time.After(grace):
		}
	}
	return facts.Fail[T](fmt.Errorf("read %s: %w", s.what, ctx.Err()))
}
