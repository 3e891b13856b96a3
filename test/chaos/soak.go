package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/nodemark/nodemark/test/chaos/checker"
)

// gauge is a metric of the agent's process that must stay flat.
type gauge struct {
	title, metric string
	unit          float64
	// slack is how far an agent's floor may rise. A waiter or a probe holds a few goroutines and descriptors.
	slack float64
}

func gauges() []gauge {
	return []gauge{
		{"resident memory, MiB", "process_resident_memory_bytes", 1 << 20, 2},
		// Pages of the binary come and go by the MiB, which could hide a leak.
		{"live heap, MiB", "go_gc_heap_live_bytes", 1 << 20, 1},
		{"goroutines", "go_goroutines", 1, 8},
		{"file descriptors", "process_open_fds", 1, 4},
	}
}

// sample is one reading of a gauge.
type sample struct {
	node, metric string
	// at is the part of the soak that had passed.
	at, value float64
}

// usage is a gauge's mean over the fleet at the start, in the middle and at the end.
type usage struct {
	title string
	means [3]float64
	// worst is the most that one agent grew by.
	worst float64
}

// sample reads the gauges of every agent until over is closed.
func (r *run) sample(ctx context.Context, began time.Time, over <-chan struct{}) (samples []sample) {
	line := regexp.MustCompile(`(?m)^((?:go|process)_\w+) (\S+)$`)
	for {
		select {
		case <-over:
			return samples
		case <-time.After(r.soak / 200):
		}
		for _, m := range r.members {
			_, text, err := m.agent.Get(ctx, "/metrics")
			if err != nil {
				r.abort(fmt.Errorf("read the metrics of %s: %w", m.Name, err))
				return samples
			}
			at := r.done(began)
			for _, match := range line.FindAllStringSubmatch(text, -1) {
				if value, err := strconv.ParseFloat(match[2], 64); err == nil {
					samples = append(samples, sample{m.Name, match[1], at, value})
				}
			}
		}
	}
}

// judgeGrowth compares the floors of three stretches. The first tenth is for warming up.
func (r *run) judgeGrowth(samples []sample) (usages []usage) {
	for _, g := range gauges() {
		u := usage{title: g.title}
		for _, m := range r.members {
			var floors [3]float64
			for i, from := range []float64{0.1, 0.45, 0.9} {
				value, err := floor(samples, m.Name, g.metric, from, from+0.1)
				if err != nil {
					r.abort(err)
					return nil
				}
				floors[i] = value / g.unit
				u.means[i] += floors[i] / float64(len(r.members))
			}
			growth := floors[2] - floors[0]
			if u.worst = max(u.worst, growth); growth > g.slack {
				r.checker.Report(checker.Flat, m.Name, "%s: %.1f at the start, in the middle and at the end", g.title, floors)
			}
		}
		usages = append(usages, u)
	}
	return usages
}

// floor returns the tenth percentile. A leak raises it. The median would also rise with
// the requests that stalled metadata holds, each of which has a descriptor and goroutines.
func floor(samples []sample, node, metric string, from, to float64) (float64, error) {
	var values []float64
	for _, s := range samples {
		if s.node == node && s.metric == metric && s.at >= from && s.at < to {
			values = append(values, s.value)
		}
	}
	if len(values) == 0 {
		return 0, fmt.Errorf("no reading of %s on %s from %.0f%% of the soak on; soak for longer, on Linux", metric, node, 100*from)
	}
	slices.Sort(values)
	return values[len(values)/10], nil
}
