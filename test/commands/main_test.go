// Package commands tests the operator's commands, as typed in a shell, against a
// real kube-apiserver. They look at the whole fleet, so the tests take turns on a cluster of their own.
package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/test/internal/cluster"
	"github.com/nodemark/nodemark/test/internal/rig"
)

var shared struct {
	cluster         *cluster.Cluster
	binary, kubectl string
}

func TestMain(m *testing.M) {
	cluster.RunSuite(m, func(ctx context.Context, c *cluster.Cluster) (err error) {
		shared.cluster = c
		if shared.kubectl, err = cluster.Tool("kubectl"); err != nil {
			return err
		}
		shared.binary, err = c.Build(ctx, "-race")
		return err
	})
}

// desk is an operator's shell, and a fleet that starts out empty.
type desk struct {
	*testing.T
	dir string
}

func newDesk(t *testing.T) desk {
	t.Helper()
	d := desk{t, t.TempDir()}
	d.must(os.Symlink(shared.binary, filepath.Join(d.dir, "nodemark")))
	d.must(os.Symlink(shared.kubectl, filepath.Join(d.dir, "kubectl")))
	t.Cleanup(func() {
		d.must(shared.cluster.Client.CoreV1().Nodes().DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	})
	return d
}

func (d desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d desk) write(name, text string) {
	d.Helper()
	d.must(os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o700))
}

func (d desk) node(name string) rig.Node { return rig.Node{Client: shared.cluster.Client, Name: name} }

// register creates a Ready Node, with whatever else the YAML says.
func (d desk) register(name, text string) {
	d.Helper()
	var node corev1.Node
	d.must(yaml.UnmarshalStrict([]byte(text), &node))
	d.must(d.node(name).Register(d.Context(), node))
}

// agent starts the agent of a Node, and waits for its first word.
func (d desk) agent(name string, host fakehost.Host, settings ...string) *rig.Agent {
	d.Helper()
	machine, err := rig.NewMachine(d.TempDir(), host)
	d.must(err)
	settings = append(append(machine.Settings(), "NODEMARK_MAINTENANCE_SETTLE=off", "NODEMARK_NVML_LIBRARY=off"), settings...)
	agent, err := rig.StartAgent(shared.binary, rig.Environment(shared.cluster.Kubeconfig, name, settings...))
	d.must(err)
	d.Cleanup(agent.Kill)
	_, err = d.node(name).Await(d.Context(), rig.HasCondition("NodemarkReady", corev1.ConditionTrue))
	d.must(err)
	return agent
}

// kubeconfigFor writes a kubeconfig that acts as a user with only the rights that RBAC gives it.
func (d desk) kubeconfigFor(user string) {
	d.Helper()
	config, err := clientcmd.LoadFromFile(shared.cluster.Kubeconfig)
	d.must(err)
	for _, auth := range config.AuthInfos {
		auth.Impersonate = user
	}
	d.must(clientcmd.WriteToFile(*config, filepath.Join(d.dir, user)))
}

// job is a script that is running.
type job struct {
	desk
	cmd    *exec.Cmd
	output string // the file that takes both streams
}

func (d desk) begin(script string) job {
	d.Helper()
	output, err := os.CreateTemp(d.dir, "output")
	d.must(err)
	defer output.Close()
	ctx, cancel := context.WithTimeout(d.Context(), 2*rig.Patience)
	d.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir, output, output
	cmd.Env = []string{
		"PATH=" + d.dir + ":" + os.Getenv("PATH"), "HOME=" + d.dir, "KUBECONFIG=" + shared.cluster.Kubeconfig,
		"NODEMARK_CLOUD=off", "GORACE=atexit_sleep_ms=0",
	}
	d.must(cmd.Start())
	return job{d, cmd, output.Name()}
}

// printed returns an error unless the output matches each pattern, and none that starts with "!".
func (j job) printed(patterns ...string) error {
	output, err := os.ReadFile(j.output)
	for _, pattern := range patterns {
		text, negated := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile("(?m)"+text).Match(output) == negated {
			err = errors.Join(err, fmt.Errorf("want %s of the output:\n%.3000s", pattern, output))
		}
	}
	return err
}

func (j job) prints(patterns ...string) {
	j.Helper()
	j.must(rig.Eventually(j.Context(), func() error { return j.printed(patterns...) }))
}

func (j job) ends(code int, patterns ...string) {
	j.Helper()
	_ = j.cmd.Wait() // the exit code tells
	output, err := os.ReadFile(j.output)
	if got := j.cmd.ProcessState.ExitCode(); got != code {
		j.Fatalf("%s\nexited with %d, not %d:\n%s", j.cmd.Args[len(j.cmd.Args)-1], got, code, output)
	}
	j.must(errors.Join(err, j.printed(patterns...)))
}

// run runs a script, and checks its exit code and its output.
func (d desk) run(script string, code int, patterns ...string) {
	d.Helper()
	d.begin(script).ends(code, patterns...)
}
