// Package rig runs real agents against a cluster, for the tests, the benchmarks
// and the demo. It stands in for what is around an agent: the kubelet, the
// machine and its cloud.
package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Patience bounds every wait. It is generous, because only a failure uses it up.
const Patience = 90 * time.Second

// Agent is a process of `nodemark run`.
type Agent struct {
	cmd    *exec.Cmd
	log    lockedBuffer
	exited chan struct{}
	err    error
}

// Environment returns the variables of an agent for a Node. It asks no cloud
// unless settings say otherwise, and then only one that settings name.
func Environment(kubeconfig, node string, settings ...string) []string {
	env := []string{
		"KUBECONFIG=" + kubeconfig,
		"NODE_NAME=" + node,
		"NODEMARK_HTTP_ADDR=127.0.0.1:0",
		"GORACE=atexit_sleep_ms=0",
	}
	env = append(env, settings...)
	if !slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, "NODEMARK_METADATA_URL=http://127.0.0.1:") }) {
		env = append(env, "NODEMARK_CLOUD=off")
	}
	return env
}

// StartAgent starts binary with exactly the variables in env. It ends with this process at the latest.
func StartAgent(binary string, env []string) (*Agent, error) { return Start(binary, "run", env) }

// Start is StartAgent for another command that keeps running.
func Start(binary, command string, env []string) (*Agent, error) {
	a := &Agent{cmd: exec.CommandContext(context.Background(), binary, command), exited: make(chan struct{})}
	a.cmd.Env, a.cmd.Stderr, a.cmd.SysProcAttr = env, &a.log, diesWithParent()
	if err := a.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the agent: %w", err)
	}
	go func() {
		a.err = a.cmd.Wait()
		close(a.exited)
	}()
	return a, nil
}

// PID returns the id of the process.
func (a *Agent) PID() int { return a.cmd.Process.Pid }

// Log returns all that the agent has logged.
func (a *Agent) Log() string { return a.log.String() }

// Stop sends SIGTERM, and returns an error unless the agent then exits with 0.
func (a *Agent) Stop() error {
	_ = a.cmd.Process.Signal(syscall.SIGTERM) // if it has exited already, its status tells
	select {
	case <-a.exited:
		return a.err
	case <-time.After(Patience):
		a.Kill()
		return errors.New("the agent ignored SIGTERM")
	}
}

// Kill ends the agent as a crash would.
func (a *Agent) Kill() {
	_ = a.cmd.Process.Kill() // fails only if it has exited
	<-a.exited
}

// AwaitLog waits for a match of pattern in the log, and returns it with its groups.
func (a *Agent) AwaitLog(ctx context.Context, pattern string) (match []string, err error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	err = Eventually(ctx, func() error {
		if match = re.FindStringSubmatch(a.Log()); match == nil {
			return fmt.Errorf("the agent has not logged %s", pattern)
		}
		return nil
	})
	return match, err
}

// Address returns where the agent's HTTP server listens.
func (a *Agent) Address(ctx context.Context) (string, error) {
	match, err := a.AwaitLog(ctx, `address"?[:=]"?(127\.0\.0\.1:\d+)`)
	if err != nil {
		return "", err
	}
	return match[1], nil
}

// Get asks the agent's HTTP server.
func (a *Agent) Get(ctx context.Context, path string) (status int, body string, err error) {
	address, err := a.Address(ctx)
	if err != nil {
		return 0, "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return 0, "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

// AwaitReadyz waits until /readyz answers with the status.
func (a *Agent) AwaitReadyz(ctx context.Context, want int) error {
	return Eventually(ctx, func() error {
		status, body, err := a.Get(ctx, "/readyz")
		if err == nil && status != want {
			return fmt.Errorf("/readyz answers %d, not %d: %s", status, want, body)
		}
		return err
	})
}

// Pause is for a measurement that takes a set time. It returns why ctx has ended, if it has.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}

// Eventually repeats check until it returns nil. When Patience is over, it returns the last error.
func Eventually(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", err)
		case <-time.After(pause):
		}
	}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
