package nvml

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
)

// spawn runs one child and passes on its reports. It kills the child when ctx
// ends, and returns only once the child is gone.
func (o Options) spawn(ctx context.Context, j job, report func(facts.Fact[facts.NVML])) error {
	if len(o.Command) == 0 {
		return errors.New("start the NVML probe: no command is set")
	}
	if !Linked {
		if _, err := exec.LookPath(o.Command[0]); err != nil {
			return errNoNVML
		}
	}
	library, err := o.library()
	if err != nil {
		return err
	}

	input, err := json.Marshal(j)
	if err != nil {
		return fmt.Errorf("write the NVML probe's job: %w", err)
	}

	// The kernel sends Pdeathsig when the thread that started the child ends,
	// so no other goroutine may take this thread and end it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	ctx, kill := context.WithCancel(ctx)
	defer kill()
	child := command(ctx, slices.Concat(o.Command, []string{library}))
	child.Stdin = bytes.NewReader(input)
	reports, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return fmt.Errorf("start the NVML probe: %w", err)
	}
	// A process that the library forked may hold the pipe open for ever.
	context.AfterFunc(ctx, func() { _ = reports.Close() })

	if err := readReports(reports, report); err != nil {
		kill()
		_ = child.Wait() // it can only say that the child was killed
		return fmt.Errorf("read the NVML probe's report: %w", err)
	}
	if err := child.Wait(); err != nil {
		return fmt.Errorf("the NVML probe of %s crashed (%w); %s", library, err, checkDriver)
	}
	return nil
}

func (o Options) library() (string, error) {
	if o.Library != "auto" && o.Library != "" {
		return o.Library, nil
	}
	return findLibrary(hostfs.Root(o.HostRoot), os.Geteuid())
}

// command drops the child's stderr: what the library writes there holds
// addresses and process ids, and would make each failure read differently.
func command(ctx context.Context, argv []string) *exec.Cmd {
	child := exec.CommandContext(ctx, argv[0], argv[1:]...)
	child.Env = []string{}
	// The library starts programs of its own. In a group, they die with the child.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	child.Cancel = func() error { return syscall.Kill(-child.Process.Pid, syscall.SIGKILL) }
	return child
}

func readReports(r io.Reader, report func(facts.Fact[facts.NVML])) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxReport)
	for lines.Scan() {
		// A line cut short by the child's death leaves the one before it standing.
		var f facts.Fact[facts.NVML]
		if json.Unmarshal(lines.Bytes(), &f) == nil {
			report(f)
		}
	}
	return lines.Err()
}
