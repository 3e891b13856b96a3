package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/test/internal/rig"
)

const (
	// idleTime holds four checks of the hardware, and two of the collections that Go forces.
	idleTime = 4 * time.Minute
	// settleTime lets the start end, and with it the agent's first collection.
	settleTime = 5 * time.Second
)

// idler is a process with nothing to do. All of them read this machine's hardware.
type idler struct {
	name, binary string
	settings     []string
	// cpuTarget is in ms a minute, and memoryTarget in MiB.
	cpuTarget, memoryTarget *float64
	// cloud, if set, is polled for notices.
	cloud *rig.Machine

	*rig.Agent
}

// idle measures several agents side by side, over the same minutes.
func idle(ctx context.Context, l *lab) error {
	tap, err := l.newTap()
	if err != nil {
		return err
	}
	visited := &idler{name: "with the chart's probes, and scraped", binary: l.nodemark}
	idlers := []*idler{
		{name: "no cloud", binary: l.nodemark, cpuTarget: new(8.0), memoryTarget: new(20.0)},
		visited,
		{name: "as one binary, with cgo", binary: l.single},
		{name: "the baseline", binary: l.baseline},
	}
	for _, cloud := range []string{"aws", "gcp", "azure"} {
		m, err := l.machine(fakehost.PlainServer(), cloud)
		if err != nil {
			return err
		}
		settings := append(m.Settings(), "NODEMARK_HOST_ROOT=/", "NODEMARK_CLOUD="+cloud)
		idlers = append(idlers, &idler{name: "polling " + cloud, binary: l.nodemark, settings: settings, cloud: m})
	}
	tapped, err := l.running(ctx, l.nodemark, "KUBECONFIG="+tap.Kubeconfig)
	if err != nil {
		return err
	}
	var pids []int
	for _, i := range idlers {
		if err := i.start(ctx, l); err != nil {
			return fmt.Errorf("%s: %w", i.name, err)
		}
		pids = append(pids, i.PID())
	}
	if err := rig.Pause(ctx, settleTime); err != nil {
		return err
	}

	tap.Reset()
	cpu, err := cpuDuring(pids, func() error { return visit(ctx, visited.Agent) })
	requests := len(tap.Requests(nil))
	if err = errors.Join(err, tapped.agent.AwaitReadyz(ctx, http.StatusOK)); err != nil { // a dead agent would be silent too
		return err
	}
	l.report(result{"Idle API requests", float64(requests) / idleTime.Minutes(), "a minute", new(0.0), "the watch is renewed every 5 to 10 minutes"})
	for n, i := range idlers {
		l.report(result{"Idle CPU, " + i.name, milliseconds(cpu[n]) / idleTime.Minutes(), "ms a minute", i.cpuTarget, i.polls()})
	}
	for _, i := range idlers {
		err = errors.Join(err, l.reportMemory("Resident memory, "+i.name, i.PID(), i.memoryTarget))
	}
	return err
}

// start scrapes an agent once, so that the code for that is resident.
func (i *idler) start(ctx context.Context, l *lab) error {
	s, err := l.running(ctx, i.binary, i.settings...)
	if err != nil {
		return err
	}
	if i.Agent = s.agent; i.binary != l.baseline {
		_, _, err = i.Get(ctx, "/metrics")
	}
	return err
}

func (i *idler) polls() string {
	if i.cloud == nil {
		return ""
	}
	return fmt.Sprintf("%d requests of the metadata service in all", i.cloud.Metadata.Requests())
}

// visit asks an agent what the kubelet and Prometheus would, for idleTime.
func visit(ctx context.Context, agent *rig.Agent) error {
	const step = 5 * time.Second
	periods := map[string]time.Duration{"/readyz": 5 * time.Second, "/healthz": 20 * time.Second, "/metrics": time.Minute}
	began := time.Now()
	for at := step; at <= idleTime; at += step {
		if err := rig.Pause(ctx, time.Until(began.Add(at))); err != nil {
			return err
		}
		for path, period := range periods {
			if at%period != 0 {
				continue
			}
			if status, _, err := agent.Get(ctx, path); status != http.StatusOK {
				return errors.Join(fmt.Errorf("get %s: status %d", path, status), err)
			}
		}
	}
	return nil
}

// cpuDuring returns the CPU time that each process takes while wait runs.
func cpuDuring(pids []int, wait func() error) ([]time.Duration, error) {
	used := make([]time.Duration, len(pids))
	add := func(sign int) (err error) {
		for i, pid := range pids {
			total, failure := cpuTime(pid)
			used[i] += time.Duration(sign) * total
			err = errors.Join(err, failure)
		}
		return err
	}
	return used, errors.Join(add(-1), wait(), add(+1))
}

// cpuTime adds up the scheduler's own count for each thread: the ticks in /proc/PID/stat are too coarse.
func cpuTime(pid int) (total time.Duration, err error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	if len(threads) == 0 {
		return 0, fmt.Errorf("process %d has no schedstat: this benchmark needs Linux with CONFIG_SCHED_INFO", pid)
	}
	for _, path := range threads {
		var ran int64
		data, err := os.ReadFile(path)
		if err == nil {
			_, err = fmt.Sscan(string(data), &ran)
		}
		if err != nil {
			return 0, fmt.Errorf("read %s: %w", path, err)
		}
		total += time.Duration(ran)
	}
	return total, nil
}
