package main

import (
	"context"
	"fmt"
	"os"

	"github.com/prometheus/procfs"
)

func size(_ context.Context, l *lab) error {
	for _, r := range []struct {
		what, path string
		atMost     *float64
	}{
		{"Stripped binary", l.nodemark, new(22.0)},
		{"  its NVML probe", l.probe, nil},
		{"  as one binary, with cgo", l.single, new(22.0)},
		{"  the baseline's", l.baseline, nil},
	} {
		info, err := os.Stat(r.path)
		if err != nil {
			return err
		}
		l.report(result{what: r.what, value: float64(info.Size()) / 1e6, unit: "MB", atMost: r.atMost})
	}
	return nil
}

func memoryOf(pid int) (procfs.ProcStatus, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStatus{}, fmt.Errorf("read the memory of process %d: %w", pid, err)
	}
	return process.NewStatus()
}

func (l *lab) reportMemory(what string, pid int, atMost *float64) error {
	status, err := memoryOf(pid)
	if err == nil {
		l.report(result{what, mib(status.VmRSS), "MiB", atMost, fmt.Sprintf("%.3g of it not backed by a file", mib(status.RssAnon))})
	}
	return err
}

func mib(bytes uint64) float64 { return float64(bytes) / (1 << 20) }
