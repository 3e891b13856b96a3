package reboot

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/nodemark/nodemark/internal/helper"
	"github.com/nodemark/nodemark/internal/reboot"
	"github.com/nodemark/nodemark/test/internal/cluster"
	"github.com/nodemark/nodemark/test/internal/rig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// output is the path of a file that a process prints to.
type output string

// start runs cmd until the test ends, and shows what it has printed if that fails.
func start(t *testing.T, cmd *exec.Cmd) output {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	must(t, cmd.Start())
	out := output(file.Name())
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if t.Failed() {
			t.Log(strings.Join(out.find(`(?s)(.+)`), ""))
		}
	})
	return out
}

// find returns the group of each match so far.
func (o output) find(pattern string) (groups []string) {
	text, _ := os.ReadFile(string(o))
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// await returns the group of the nth match.
func (o output) await(t *testing.T, n int, pattern string) string {
	t.Helper()
	must(t, rig.Eventually(t.Context(), func() error {
		if got := len(o.find(pattern)); got < n {
			return fmt.Errorf("%s was printed %d times, not %d", pattern, got, n)
		}
		return nil
	}))
	return o.find(pattern)[n-1]
}

// namespace is a PID namespace whose PID 1 is testdata/init.sh.
type namespace struct {
	output
	t      *testing.T
	socket string
	input  io.Writer
	starts int
}

func newNamespace(t *testing.T, binary, seenAs string, settings ...string) *namespace {
	t.Helper()
	dir, err := os.MkdirTemp("", "reboot") //nolint:usetesting // A test's name is too long for a socket's path.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	n := &namespace{t: t, socket: filepath.Join(dir, "reboot.sock")}
	cmd := exec.Command("bash", "testdata/init.sh", binary, dir, seenAs)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "NODEMARK_CLOUD=off", "NODEMARK_REBOOT_SOCKET=" + n.socket}, settings...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: helper.AgentGroup, HostID: os.Getegid(), Size: 1}},
	}
	n.input, err = cmd.StdinPipe() // The namespace ends with it, even if this process is killed.
	must(t, err)
	n.output = start(t, cmd)
	n.restart()
	return n
}

// restart kills the helper and starts another. PID 1 has by then printed all earlier signals.
func (n *namespace) restart() {
	n.t.Helper()
	_, err := io.WriteString(n.input, "\n")
	must(n.t, err)
	n.starts++
	n.await(n.t, n.starts, "(started taking orders)")
}

func (n *namespace) want(pattern, want string) {
	n.t.Helper()
	if got := strings.Join(n.find(pattern), " "); got != want {
		n.t.Errorf("%s: got %q, want %q", pattern, got, want)
	}
}

func TestTheRealHelper(t *testing.T) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	must(t, err)
	bootID := strings.TrimSpace(string(id))
	alone, err := cluster.BuildNodemark(t.Context(), t.TempDir())
	must(t, err)
	image := filepath.Join(t.TempDir(), "nodemark")
	must(t, os.Link(alone, image))
	build := exec.Command("go", "build", "-C", "../..", "-o", image+"-reboot-helper", "./cmd/nodemark-reboot-helper")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	for program, binary := range map[string]string{"nodemark": alone, "nodemark-reboot-helper": image} {
		t.Run(program+" signals once, though it is killed", func(t *testing.T) {
			n := newNamespace(t, binary, "host", "NODEMARK_REBOOT_MIN_UPTIME=off")
			for range 2 {
				must(t, reboot.Order(t.Context(), n.socket, bootID))
				n.restart()
			}
			n.want(`(?m)^signal (\d+)`, "39")
			n.want(`killing (\S+)`, program+" "+program)
		})
		for _, c := range []struct{ seenAs, minUptime, bootID, want string }{
			{"container", "off", bootID, "needs hostPID"},
			{"host", "876000h", bootID, "less than 876000h"},
			{"host", "off", "another", "not for the boot"},
		} {
			t.Run(program+" refuses with "+c.want, func(t *testing.T) {
				n := newNamespace(t, binary, c.seenAs, "NODEMARK_REBOOT_MIN_UPTIME="+c.minUptime, "NODEMARK_LOG_FORMAT=text")
				for range 2 {
					if err := reboot.Order(t.Context(), n.socket, c.bootID); err == nil || errors.Is(err, reboot.ErrUnanswered) || !strings.Contains(err.Error(), c.want) {
						t.Errorf("got %v", err)
					}
				}
				n.restart()
				n.want(`(?m)^signal (\d+)`, "")
				n.want(`level=(\w+) msg="refused an order"`, "WARN")
			})
		}
	}
}
