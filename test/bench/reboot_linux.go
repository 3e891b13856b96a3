package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/nodemark/nodemark/internal/helper"
	"github.com/nodemark/nodemark/internal/reboot"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// rebootHelper measures the idle helper, side by side as the image has it and as one binary. Each has refused one order.
func rebootHelper(ctx context.Context, l *lab) error {
	image, err := l.startRebootHelper(ctx, l.nodemark)
	if err != nil {
		return err
	}
	single, err := l.startRebootHelper(ctx, l.single)
	if err != nil {
		return err
	}
	if err := rig.Pause(ctx, settleTime); err != nil {
		return err
	}
	cpu, err := cpuDuring([]int{image, single}, func() error { return rig.Pause(ctx, idleTime) })
	if err != nil {
		return err
	}
	l.report(result{what: "Idle CPU of the reboot helper", value: milliseconds(cpu[0]) / idleTime.Minutes(), unit: "ms a minute", atMost: new(0.5)})
	l.report(result{what: "  as one binary, with cgo", value: milliseconds(cpu[1]) / idleTime.Minutes(), unit: "ms a minute"})
	if err := l.reportMemory("Resident memory of the reboot helper", image, new(12.0)); err != nil {
		return err
	}
	return l.reportMemory("  as one binary, with cgo", single, nil)
}

// startRebootHelper makes the helper the PID 1 of a namespace of its own, so that it could signal only itself.
func (l *lab) startRebootHelper(ctx context.Context, binary string) (pid int, err error) {
	l.serial++
	socket := filepath.Join(l.dir, fmt.Sprint("reboot-", l.serial))
	cmd := exec.CommandContext(ctx, binary, "reboot-helper")
	cmd.Env = environment("", "none", []string{"NODEMARK_REBOOT_SOCKET=" + socket})
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: helper.AgentGroup, HostID: os.Getegid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("start the reboot helper in a PID namespace: %w", err)
	}
	l.undo = append(l.undo, func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd.Process.Pid, rig.Eventually(ctx, func() error {
		if err := reboot.Order(ctx, socket, "no boot"); err == nil || !strings.Contains(err.Error(), "refuses") {
			return fmt.Errorf("the reboot helper has not refused an order: %w", err)
		}
		return nil
	})
}
