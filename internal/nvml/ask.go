package nvml

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"syscall"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
)

// replyGrace lets a helper whose probe ran into the deadline still say what it found.
const replyGrace = 2 * time.Second

const (
	checkHelper = "check the helper's pod on this node"
	sameVersion = "run the same version of nodemark as agent and helper"
)

// Ask has the helper at a Unix socket run a probe, and returns what Probe would.
// timeout is the deadline of the helper's probes; Ask waits two seconds longer.
func Ask(ctx context.Context, socket string, timeout time.Duration) facts.Fact[facts.NVML] {
	limited, cancel := context.WithTimeout(ctx, timeout+replyGrace)
	defer cancel()

	result, err := fetch(limited, socket)
	if err == nil {
		return finalize(result, fmt.Errorf("the NVML helper at %s left out a fact; %s", socket, sameVersion))
	}
	if limited.Err() != nil {
		err = fmt.Errorf("no answer within %s; %s", timeout, checkHelper)
	}
	return facts.Fail[facts.NVML](unlessStopped(ctx, fmt.Errorf("ask the NVML helper at %s: %w", socket, err)))
}

// fetch returns a known or a failed fact, or an error.
func fetch(ctx context.Context, socket string) (facts.Fact[facts.NVML], error) {
	var result facts.Fact[facts.NVML]
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return result, explainDial(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	reply := &io.LimitedReader{R: conn, N: maxReport}
	err = json.NewDecoder(reply).Decode(&result)
	n, _ := result.Get()
	switch {
	case err == nil && (result.State() == facts.Failed || n.Devices != nil):
		return result, nil
	case reply.N == 0:
		return result, errors.New("its answer is larger than 1 MiB; " + sameVersion)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return result, errors.New("it hung up, as it does when it restarts; " + checkHelper)
	default:
		return result, errors.New("its answer is not the result of a probe; " + sameVersion)
	}
}

func explainDial(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("it is not running yet; " + checkHelper)
	case errors.Is(err, fs.ErrPermission):
		return errors.New("no permission to connect; run the agent with the group 65532")
	default:
		return fmt.Errorf("%w; %s", err, checkHelper)
	}
}
