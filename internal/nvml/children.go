package nvml

import (
	"context"
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
)

// stallsPerProbe is how many hanging queries use up the deadline of a probe.
const stallsPerProbe = 3

// job is what a child is told.
type job struct {
	HostRoot hostfs.Root `json:"hostRoot"`
	// Known is what the children before it have found in this probe.
	Known facts.NVML `json:"known"`
}

// runChildren runs children one after another until every GPU has been tried, so that
// a GPU that hangs or kills its child costs only its own facts.
func (o Options) runChildren(ctx context.Context, report func(facts.Fact[facts.NVML])) error {
	j := job{HostRoot: hostfs.Root(o.HostRoot)}
	for {
		last, err := o.runOneChild(ctx, j, report)
		if err == nil || last == nil || ctx.Err() != nil {
			return err
		}
		j.Known = failCurrentQuery(*last, err)
		report(facts.Of(j.Known))
		if !slices.ContainsFunc(j.Known.Devices, func(d facts.Device) bool { return d.Address.State() == facts.Pending }) {
			return err
		}
	}
}

// runOneChild runs one child, and ends it if a query stalls. It returns the child's last
// report, or nil if it did not get as far as counting the GPUs.
func (o Options) runOneChild(ctx context.Context, j job, report func(facts.Fact[facts.NVML])) (last *facts.NVML, err error) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	// Starting NVML can be slow on a healthy machine, so it may take the whole deadline.
	limit := (o.Timeout / stallsPerProbe).Round(time.Millisecond)
	stall := time.AfterFunc(o.Timeout, kill)
	defer stall.Stop()

	err = o.spawn(ctx, j, func(f facts.Fact[facts.NVML]) {
		stall.Reset(limit)
		if n, known := f.Get(); known {
			last = &n
		} else if j.Known.Devices != nil {
			return // what the children before have found still stands
		}
		report(f)
	})
	if err != nil && ctx.Err() != nil {
		err = timeoutError(limit)
	}
	return last, err
}

// failCurrentQuery fails the query that a child was at when it ended, and if that
// was of a GPU, the rest of that GPU. It follows the order of queryDriver.
func failCurrentQuery(n facts.NVML, err error) facts.NVML {
	if failPending(&n.Driver, err) || failPending(&n.CUDA, err) {
		return n
	}
	n.Devices = slices.Clone(n.Devices)
	for i := range n.Devices {
		if finalizeDevice(&n.Devices[i], err) {
			break
		}
	}
	return n
}
