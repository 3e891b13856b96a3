package rig

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// RebootHelper stands in for `nodemark reboot-helper` on a Machine. It only records orders:
// to carry one out, stop the agent, call Machine.Reboot, and start the agent again.
type RebootHelper struct {
	machine  *Machine
	dir      string
	listener net.Listener

	mu      sync.Mutex
	taken   []string
	refusal string
	hear    func(bootID string, taken bool) (answer bool)
}

// NewRebootHelper starts to listen. Like the real one, it refuses any id but that of the machine's boot.
func NewRebootHelper(m *Machine) (*RebootHelper, error) {
	dir, err := os.MkdirTemp("", "reboot") // a test's own folder may be too long for a socket's name
	if err != nil {
		return nil, fmt.Errorf("make a folder for the reboot helper's socket: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", filepath.Join(dir, "socket"))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("listen as the reboot helper: %w", err), os.RemoveAll(dir))
	}
	h := &RebootHelper{machine: m, dir: dir, listener: listener}
	go h.serve()
	return h, nil
}

func (h *RebootHelper) serve() {
	for {
		conn, err := h.listener.Accept()
		if err != nil {
			return
		}
		_ = conn.SetDeadline(time.Now().Add(Patience))
		if line, err := bufio.NewReader(conn).ReadString('\n'); err == nil {
			h.reply(conn, strings.TrimSpace(line))
		}
		_ = conn.Close()
	}
}

func (h *RebootHelper) reply(conn net.Conn, bootID string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if answer := h.answer(bootID); h.hear == nil || h.hear(bootID, answer == "ok") {
		fmt.Fprintln(conn, answer)
	}
}

func (h *RebootHelper) answer(bootID string) string {
	if current, err := h.machine.BootID(); err != nil || bootID != current {
		return "that is not this boot's id"
	}
	if h.refusal == "" && !slices.Contains(h.taken, bootID) {
		h.taken = append(h.taken, bootID)
	}
	return cmp.Or(h.refusal, "ok")
}

// Settings returns the variables that make an agent use this helper.
func (h *RebootHelper) Settings() []string {
	return []string{"NODEMARK_REBOOT_SOCKET=" + h.listener.Addr().String()}
}

// Refuse makes it answer each order with why. An empty one ends that.
func (h *RebootHelper) Refuse(why string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refusal = why
}

// Overhear has hear told of each order before Due shows it. If it returns false, the answer is lost. It must not call the helper.
func (h *RebootHelper) Overhear(hear func(bootID string, taken bool) (answer bool)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hear = hear
}

// SetMissing takes the socket away, or puts it back.
func (h *RebootHelper) SetMissing(missing bool) error {
	from, to := filepath.Join(h.dir, "hidden"), h.listener.Addr().String()
	if missing {
		from, to = to, from
	}
	if err := os.Rename(from, to); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// Taken returns the boots that it has agreed to end, each once, in their order.
func (h *RebootHelper) Taken() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.taken)
}

// Due reports whether it has agreed to end the boot that the machine is in.
func (h *RebootHelper) Due() bool {
	current, err := h.machine.BootID()
	return err == nil && slices.Contains(h.Taken(), current)
}

// Close stops listening, and removes the socket.
func (h *RebootHelper) Close() {
	_ = h.listener.Close()
	_ = os.RemoveAll(h.dir)
}

func (m *Machine) bootFile() string { return filepath.Join(m.Root, "proc/sys/kernel/random/boot_id") }

// BootID returns the id of the boot that the machine is in.
func (m *Machine) BootID() (string, error) {
	id, err := os.ReadFile(m.bootFile())
	return strings.TrimSpace(string(id)), err
}

// RebootRequiredFile returns the file by which a package manager asks for a reboot.
func (m *Machine) RebootRequiredFile() string { return filepath.Join(m.Root, "run/reboot-required") }

// Reboot gives the machine a new boot id, which it returns, and clears RebootRequiredFile as a real boot does.
func (m *Machine) Reboot() (bootID string, _ error) {
	var b [16]byte
	rand.Read(b[:])
	bootID = fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	return bootID, errors.Join(os.RemoveAll(m.RebootRequiredFile()), os.WriteFile(m.bootFile(), []byte(bootID+"\n"), 0o600))
}
