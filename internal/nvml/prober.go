package nvml

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
)

const checkDriver = "check nvidia-smi and the kernel log on the host"

// ProbeProgram is the child of a build that cannot be its own.
const ProbeProgram = "nodemark-nvml-probe"

var (
	errNoNVML     = errors.New("this build of nodemark cannot load NVML; use one built for Linux with CGO_ENABLED=1, or put " + ProbeProgram + " beside it")
	errStopped    = errors.New("the NVML probe was stopped before it finished")
	errUnfinished = errors.New("the NVML probe ended without an answer")
	errStuck      = errors.New("an earlier NVML probe is still stuck in the driver, so no other is started; " + checkDriver)
)

// Options configure a Prober.
type Options struct {
	// HostRoot is where the host's files are found.
	HostRoot string
	// Library is "auto", to search the host, or a path taken as given.
	Library string
	// Timeout is the deadline of one probe.
	Timeout time.Duration
	// Command starts a process that calls RunChild. The library's path is
	// appended. The process gets no environment variables.
	Command []string
}

// Prober runs probes, one at a time. It is safe for concurrent use.
type Prober struct {
	timeout time.Duration
	// run returns once its last child is gone, which may be long after ctx ends.
	run func(ctx context.Context, report func(facts.Fact[facts.NVML])) error
	// busy is full for as long as run runs.
	busy chan struct{}
}

// NewProber returns a Prober. Keep it: it remembers a child that is stuck.
func NewProber(opts Options) *Prober {
	return &Prober{timeout: opts.Timeout, run: opts.runChildren, busy: make(chan struct{}, 1)}
}

// Probe returns a known or a failed fact, by the deadline whatever the driver
// does. A known one lists every GPU that the driver counts, and none of its
// facts is pending.
func (p *Prober) Probe(ctx context.Context) facts.Fact[facts.NVML] {
	limited, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()

	select {
	case p.busy <- struct{}{}:
	case <-limited.Done():
		return facts.Fail[facts.NVML](unlessStopped(ctx, errStuck))
	}

	var last atomic.Pointer[facts.Fact[facts.NVML]]
	last.Store(new(facts.Fact[facts.NVML]))
	ended := make(chan error, 1)
	go func() {
		err := p.run(limited, func(f facts.Fact[facts.NVML]) { last.Store(&f) })
		<-p.busy
		ended <- err
	}()

	var err error
	select {
	case err = <-ended:
	case <-limited.Done():
	}
	switch {
	case limited.Err() != nil:
		err = unlessStopped(ctx, timeoutError(p.timeout))
	case err == nil:
		err = errUnfinished
	}
	return finalize(*last.Load(), err)
}

func timeoutError(limit time.Duration) error {
	return fmt.Errorf("NVML did not answer within %s; %s", limit, checkDriver)
}

// unlessStopped replaces err if the caller cancelled, so that the driver is not blamed.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errStopped
	}
	return err
}
