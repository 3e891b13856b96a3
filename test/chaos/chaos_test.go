package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/klog/v2"

	"github.com/nodemark/nodemark/test/chaos/checker"
	"github.com/nodemark/nodemark/test/internal/cluster"
)

// shared is set up once. A run restarts the API server, so runs take turns.
var shared struct {
	cluster *cluster.Cluster
	serial  atomic.Int64
}

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{})
	cluster.RunSuite(m, func(_ context.Context, c *cluster.Cluster) error {
		shared.cluster = c
		return nil
	})
}

func newRunName() string { return fmt.Sprint("run", shared.serial.Add(1)) }

func mustExecute(t *testing.T, o options) result {
	t.Helper()
	o.name, o.progress = newRunName(), io.Discard
	res, err := execute(t.Context(), shared.cluster, o)
	if err != nil {
		t.Fatalf("%v\n%s", err, res)
	}
	return res
}

func TestTheFleetKeepsEveryRuleThroughAThousandFaults(t *testing.T) {
	res := mustExecute(t, options{seed: 31, faults: 1000}) // this seed has the rare kinds early, which keeps the run short
	t.Log(res)
	undelivered := slices.ContainsFunc(kinds(), func(k kind) bool { return res.delivered[k] == 0 })
	if len(res.violations) > 0 || sum(res.delivered) < 1000 || undelivered || res.convergence == 0 {
		t.Error("want 1,000 faults, some of every kind, no violation, and convergence")
	}
}

func TestTheCheckerCatchesAnAgentWithoutOneOfItsChecks(t *testing.T) {
	for m, rule := range map[mutant]checker.Rule{noResourceVersion: checker.ForeignMarks, noOwnership: checker.Ownership, noLimits: checker.Limits} {
		t.Run(string(m), func(t *testing.T) {
			res := mustExecute(t, options{seed: 1, faults: 5000, mutant: m, until: rule})
			if !slices.ContainsFunc(res.violations, func(v checker.Violation) bool { return v.Rule == rule }) {
				t.Errorf("no violation of %s:\n%s", rule, res)
			}
		})
	}
}

func TestTheScheduleFollowsFromTheSeedAndTheNode(t *testing.T) {
	first := func(seed uint64, node int) (steps []string) {
		for s := range schedule(seed, node) {
			if steps = append(steps, fmt.Sprint(s.kind, s.roll)); len(steps) == 500 {
				break
			}
		}
		return steps
	}
	steps := first(7, 0)
	if !slices.Equal(steps, first(7, 0)) {
		t.Error("one seed gave two schedules")
	}
	if slices.Equal(steps, first(8, 0)) || slices.Equal(steps, first(7, 1)) {
		t.Error("another seed or node gave the same schedule")
	}
}

func TestASoakNeedsBothItsTimeAndItsFaults(t *testing.T) {
	r := &run{options: options{soak: time.Hour, faults: 100}}
	r.delivered.add(conflict, 50)
	if got := r.done(time.Now().Add(-2 * time.Hour)); got != 0.5 {
		t.Errorf("with half of its faults it is %g done", got)
	}
	r.delivered.add(conflict, 50)
	if got := r.done(time.Now()); got >= 1 {
		t.Errorf("at its start it is %g done", got)
	}
}

func TestASoakFailsOnGrowthAndNotOnASpike(t *testing.T) {
	for name, c := range map[string]struct {
		goroutines func(at float64) float64
		want       int
	}{
		"a leak":     {func(at float64) float64 { return 40 + 20*at }, 1},
		"a spike":    {func(at float64) float64 { return 40 + 500*max(0, at-0.97) }, 0},
		"a busy end": {func(at float64) float64 { return 40 + min(20, 2000*max(0, at-0.92)) }, 0},
	} {
		r := &run{members: []*member{{}}, checker: checker.New(map[string]checker.Machine{"": {}}), abort: func(err error) { t.Error(err) }}
		r.judgeGrowth(soakSamples("", c.goroutines))
		if got := r.checker.Violations(); len(got) != c.want {
			t.Errorf("%s gave %v", name, got)
		}
	}
}

// soakSamples returns the readings of a soak in which only the goroutines vary.
func soakSamples(node string, goroutines func(at float64) float64) (samples []sample) {
	for i := range 100 {
		at := float64(i) / 100
		samples = append(samples, sample{node, "go_goroutines", at, goroutines(at)},
			sample{node, "go_gc_heap_live_bytes", at, 2 << 20},
			sample{node, "process_open_fds", at, 12}, sample{node, "process_resident_memory_bytes", at, 20 << 20})
	}
	return samples
}
