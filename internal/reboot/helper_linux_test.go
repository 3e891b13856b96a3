package reboot

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nodemark/nodemark/internal/helper"
)

const (
	thisBoot = "6d2c5b0e-0f0b-4c5e-9a51-3f1d7b0c8e11"
	// systemdStatus has the masks of Debian's systemd 252.
	systemdStatus = "Name:\tsystemd\nPid:\t1\nSigBlk:\t7fe3c0fe28014a03\nSigIgn:\t0000000000001000\nSigCgt:\t00000001000004ec\n"
)

// fakeMachine is a folder that looks like procfs. Its signals reach no process.
type fakeMachine struct {
	t            *testing.T
	proc, socket string

	mu      sync.Mutex
	signals []syscall.Signal
	denial  error
}

func newMachine(t *testing.T) *fakeMachine {
	dir, err := os.MkdirTemp("", "reboot") //nolint:usetesting // A test's name is too long for a socket's path.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	m := &fakeMachine{t: t, proc: filepath.Join(dir, "proc"), socket: filepath.Join(dir, "run/reboot.sock")}
	m.write("sys/kernel/random/boot_id", thisBoot+"\n")
	m.write("uptime", "600.00 1100.17\n")
	m.write("1/status", systemdStatus)
	m.enter(hostPIDs)
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m *fakeMachine) write(name, text string) {
	path := filepath.Join(m.proc, name)
	must(m.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

func (m *fakeMachine) enter(namespace string) {
	dir := filepath.Join(m.proc, "self/ns")
	must(m.t, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700), os.Symlink(namespace, filepath.Join(dir, "pid"))))
}

func (m *fakeMachine) signal(s syscall.Signal) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.denial == nil {
		m.signals = append(m.signals, s)
	}
	return m.denial
}

func (m *fakeMachine) deny(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.denial = err
}

func (m *fakeMachine) wantSignals(want ...syscall.Signal) {
	m.t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Equal(m.signals, want) {
		m.t.Errorf("PID 1 got the signals %d, want %d", m.signals, want)
	}
}

func (m *fakeMachine) helper() *Helper {
	return &Helper{Socket: m.socket, MinUptime: 10 * time.Minute, Machine: Machine{Proc: m.proc, SignalInit: m.signal}, Log: slog.New(slog.DiscardHandler)}
}

type onStart chan struct{}

func (started onStart) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "started") {
		close(started)
	}
	return len(line), nil
}

// serve returns once a helper listens. stop waits for its clean end.
func (m *fakeMachine) serve() (stop func()) {
	h, started, ended := m.helper(), make(onStart), make(chan error, 1)
	h.Log = slog.New(slog.NewTextHandler(started, nil))
	ctx, cancel := context.WithCancel(context.Background())
	go func() { ended <- h.Serve(ctx) }()
	select {
	case <-started:
	case err := <-ended:
		m.t.Fatal(err)
	}
	stop = sync.OnceFunc(func() { cancel(); must(m.t, <-ended) })
	m.t.Cleanup(stop)
	return stop
}

func (m *fakeMachine) order(bootID string) error { return Order(m.t.Context(), m.socket, bootID) }

func (m *fakeMachine) dial() net.Conn {
	conn, err := net.Dial("unix", m.socket)
	must(m.t, err)
	m.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestABootGetsOneSignalHoweverOftenItIsOrdered(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	stop := m.serve()
	var orders sync.WaitGroup
	for range maxClients {
		orders.Go(func() {
			if err := m.order(thisBoot); err != nil {
				t.Error(err)
			}
		})
	}
	orders.Wait()
	stop()
	m.serve()
	must(t, m.order(thisBoot))
	m.wantSignals(39)

	// The socket's folder may be on a disk, where the receipt outlasts the boot.
	m.write("sys/kernel/random/boot_id", "next\n")
	must(t, m.order("next"))
	m.wantSignals(39, 39)
}

func TestInDoubtItRefusesAndSaysWhy(t *testing.T) {
	t.Parallel()
	status := func(from, to string) func(*fakeMachine) {
		return func(m *fakeMachine) { m.write("1/status", strings.Replace(systemdStatus, from, to, 1)) }
	}
	for name, c := range map[string]struct {
		change func(*fakeMachine)
		want   string
	}{
		"another boot":       {func(m *fakeMachine) { m.write("sys/kernel/random/boot_id", "other") }, "not for the boot"},
		"no boot id":         {func(m *fakeMachine) { m.write("sys/kernel/random/boot_id", "") }, "read the boot id"},
		"only just up":       {func(m *fakeMachine) { m.write("uptime", "599.99 1100.17") }, "less than 10m0s"},
		"no uptime":          {func(m *fakeMachine) { m.write("uptime", "") }, "read the uptime"},
		"in a container":     {func(m *fakeMachine) { m.enter("pid:[4026532201]") }, "needs hostPID"},
		"another init":       {status("systemd", "init"), `PID 1 is "init"`},
		"PID 1 is hidden":    {func(m *fakeMachine) { must(m.t, os.RemoveAll(m.proc+"/1")) }, "find out what PID 1 is"},
		"systemd with musl":  {status("7fe3c0fe", "ffc781fc"), "built with glibc"},
		"systemd is deaf":    {status("7fe3c0fe", "00000000"), "does not wait for"},
		"the kernel says no": {func(m *fakeMachine) { m.deny(syscall.EACCES) }, "AppArmor"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			c.change(m)
			m.serve()
			if err := m.order(thisBoot); err == nil || errors.Is(err, ErrUnanswered) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want a refusal with %q", err, c.want)
			}
			m.wantSignals()
		})
	}
}

func TestARefusedOrderCanBeGivenAgain(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.deny(syscall.EPERM)
	m.serve()
	if m.order(thisBoot) == nil {
		t.Fatal("an order whose signal failed was taken")
	}
	m.deny(nil)
	must(t, m.order(thisBoot))
	m.wantSignals(39)
}

func TestOnlyAWholeShortLineIsAnOrder(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	for _, text := range []string{"", "\n", thisBoot, thisBoot + " now\n", "\x1b[2J\n" + thisBoot + "\n", strings.Repeat(" ", maxLine) + thisBoot + "\n"} {
		conn := m.dial()
		_, err := io.WriteString(conn, text)
		must(t, errors.Join(err, conn.(*net.UnixConn).CloseWrite()))
		if answer, err := readLine(conn); err != nil || !strings.Contains(answer, "order") || strings.Contains(answer, "\x1b") {
			t.Errorf("%q: got %q, %v", text, answer, err)
		}
	}
	m.wantSignals()
}

func TestSilentClientsHoldUpNoOrderAndAreSentAway(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	var silent []net.Conn
	for range maxClients - 1 {
		silent = append(silent, m.dial())
	}
	must(t, m.order(thisBoot))
	for _, conn := range silent {
		if answer, _ := readLine(conn); !strings.Contains(answer, "within 5s") {
			t.Errorf("got %q", answer)
		}
	}
}

func TestAnOrderWhoseSenderHasGoneIsDropped(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	listener, err := helper.Listen(t.Context(), m.socket, "")
	must(t, err)
	defer listener.Close()
	conn := m.dial()
	_, err = io.WriteString(conn, thisBoot+"\n")
	must(t, errors.Join(err, conn.Close()))

	client, err := listener.Accept()
	must(t, err)
	h := m.helper()
	if h.answer(client); !strings.Contains(h.refusal, "no longer waits") {
		t.Errorf("got the refusal %q", h.refusal)
	}
	m.wantSignals()
}

func TestTheSocketIsClosedToOthers(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	info, err := os.Stat(m.socket)
	must(t, err)
	mode, group := info.Mode().Perm(), info.Sys().(*syscall.Stat_t).Gid
	if root := os.Geteuid() == 0; root && (mode != 0o660 || group != helper.AgentGroup) || !root && mode != 0o600 {
		t.Errorf("the socket has the mode %s and the group %d", mode, group)
	}
}
