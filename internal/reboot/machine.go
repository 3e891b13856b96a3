package reboot

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// firstRealTime is SIGRTMIN as glibc counts.
	firstRealTime = syscall.Signal(34)
	// rebootSignal has systemd start reboot.target, which stops each unit in order. A second one joins the same job.
	rebootSignal = firstRealTime + 5
	// hostPIDs is the kernel's first PID namespace, whose number is fixed.
	hostPIDs = "pid:[4026531836]"
)

// Machine is what the helper reboots.
type Machine struct {
	// Proc is where its procfs is mounted.
	Proc string
	// SignalInit sends a signal to its PID 1.
	SignalInit func(syscall.Signal) error
}

// ThisMachine is the one that the process runs on. It follows no setting, so that what is checked is what gets the signal.
func ThisMachine() Machine {
	return Machine{Proc: "/proc", SignalInit: func(signal syscall.Signal) error {
		process, err := os.FindProcess(1)
		if err != nil {
			return err
		}
		defer process.Release() //nolint:errcheck // It fails only on Windows.
		return process.Signal(signal)
	}}
}

func (m Machine) read(name string) (string, error) {
	data, err := os.ReadFile(filepath.Join(m.Proc, name))
	return strings.TrimSpace(string(data)), err
}

func (m Machine) bootID() (string, error) {
	id, err := m.read("sys/kernel/random/boot_id")
	if err == nil && id == "" {
		err = errors.New("it is empty")
	}
	return id, err
}

func (m Machine) uptime() (time.Duration, error) {
	text, err := m.read("uptime")
	if err != nil {
		return 0, err
	}
	seconds, _, _ := strings.Cut(text, " ")
	return time.ParseDuration(seconds + "s")
}

// checkInit says why PID 1 would not take rebootSignal as the order to reboot the machine.
func (m Machine) checkInit() error {
	namespace, err := os.Readlink(filepath.Join(m.Proc, "self/ns/pid"))
	if err != nil {
		return fmt.Errorf("find the PID namespace: %w", err)
	}
	if namespace != hostPIDs {
		return errors.New("PID 1 is a container's, not the machine's: the helper needs hostPID, on a node that is not itself a container")
	}
	status, err := m.read("1/status")
	if err != nil {
		return fmt.Errorf("find out what PID 1 is: %w", err)
	}
	var name string
	var awaited uint64 // The kernel drops a signal that PID 1 neither blocks nor catches, and tells nobody.
	for line := range strings.Lines(status) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t"); key {
		case "Name":
			name = value
		case "SigBlk", "SigCgt":
			mask, _ := strconv.ParseUint(value, 16, 64) // none, if it is malformed
			awaited |= mask
		}
	}
	if name != "systemd" {
		return fmt.Errorf("PID 1 is %q, and only systemd can be asked for a reboot: reboot this node in another way", name)
	}
	// With musl the real-time signals start one later, and ours would switch the machine off.
	const needed = 1<<(firstRealTime-1) | 1<<(rebootSignal-1)
	if awaited&needed != needed {
		return fmt.Errorf("systemd does not wait for the signals %d and %d, as it does when built with glibc: reboot this node in another way", firstRealTime, rebootSignal)
	}
	return nil
}
