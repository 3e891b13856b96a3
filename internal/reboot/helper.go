package reboot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/nodemark/nodemark/internal/helper"
)

// maxClients is how many may be connected at once. Any more are hung up on.
const maxClients = 16

// Helper takes orders. It must not be copied once it serves.
type Helper struct {
	Socket    string
	MinUptime time.Duration
	Machine   Machine
	Log       *slog.Logger

	mu      sync.Mutex // one order at a time
	refusal string     // the last one, so that an agent that keeps asking fills no log
}

// Serve answers orders until ctx ends, and then removes the socket.
func (h *Helper) Serve(ctx context.Context) error {
	listener, err := helper.Listen(ctx, h.Socket, "NODEMARK_REBOOT_SOCKET")
	if err != nil {
		return fmt.Errorf("take orders to reboot on %s: %w", h.Socket, err)
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	// It stays up all the same, so that the reason reaches the Node with the first refusal.
	if err := h.Machine.checkInit(); err != nil {
		h.Log.Warn("cannot reboot this machine", "error", err)
	}
	h.Log.Info("started taking orders to reboot", "socket", h.Socket, "minUptime", h.MinUptime.String())

	var clients sync.WaitGroup
	defer clients.Wait()
	for seats := make(chan struct{}, maxClients); ; {
		client, err := listener.Accept()
		if err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return fmt.Errorf("take orders to reboot on %s: %w", h.Socket, err)
		}
		select {
		case seats <- struct{}{}:
			clients.Go(func() {
				h.answer(client)
				<-seats
			})
		default:
			_ = client.Close()
		}
	}
}

func (h *Helper) answer(client net.Conn) {
	defer client.Close()
	_ = client.SetReadDeadline(time.Now().Add(lineTime)) // fails only if it is closed
	bootID, err := readLine(client)

	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		err = fmt.Errorf("an order is one line with the boot id, of at most %d bytes and within %s", maxLine, lineTime)
	} else {
		err = h.reboot(bootID, client)
	}
	answer := accepted
	if err != nil {
		if answer = err.Error(); answer != h.refusal {
			h.Log.Warn("refused an order", "reason", answer)
		}
		h.refusal = answer
	}
	_, _ = io.WriteString(client, answer+"\n") // One line never fills the buffer, and a client that misses it asks again.
}

// reboot ends that boot, unless it has done so already. The text of a refusal is the same each time, since it goes on the Node.
func (h *Helper) reboot(bootID string, client io.Writer) error {
	current, err := h.Machine.bootID()
	if err != nil {
		return fmt.Errorf("read the boot id: %w", err)
	}
	if bootID != current {
		return errors.New("the order is not for the boot that the machine is in")
	}
	receipt := h.Socket + ".ordered"
	if ordered, _ := os.ReadFile(receipt); string(ordered) == current {
		return nil
	}
	if err := h.Machine.checkInit(); err != nil {
		return err
	}
	uptime, err := h.Machine.uptime()
	if err != nil {
		return fmt.Errorf("read the uptime: %w", err)
	}
	if uptime < h.MinUptime {
		return fmt.Errorf("the machine has been up for less than %s, which is NODEMARK_REBOOT_MIN_UPTIME", h.MinUptime)
	}
	// If the helper was stalled, the agent may have given up and put the node back in service.
	if _, err := client.Write(nil); err != nil {
		return errors.New("the sender no longer waits for the answer")
	}
	if err := h.Machine.SignalInit(rebootSignal); err != nil {
		return fmt.Errorf("signal systemd, which takes uid 0, CAP_KILL, and leave from AppArmor and SELinux: %w", err)
	}
	h.Log.Info("asked systemd to reboot", "bootID", current)
	// The receipt comes second. Without it the signal is at worst repeated, while without the signal the node would wait in vain.
	if err := os.WriteFile(receipt, []byte(current), 0o600); err != nil {
		h.Log.Warn("could not note the order", "error", err)
	}
	return nil
}
