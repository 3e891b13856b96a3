//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/test/internal/cluster"
)

const release = "nodemark"

// baseValues are the chart's defaults, but for what this cluster needs and for shorter waits.
const baseValues = `
image: {repository: localhost/nodemark, tag: e2e, pullPolicy: Never}
kubeAPI: {host: ` + nodeIP + `, port: 6443}
cloud: "off"
detectInterval: 1s
maintenance: {settle: 1s}
`

// install returns the Node once the agent has declared it ready.
func (s *scenario) install(values string) *corev1.Node {
	s.Helper()
	s.deploy("install", values)
	s.awaitPod(agentPods, ready)
	return s.awaitNode(untainted(startupTaint), condition("NodemarkReady", corev1.ConditionTrue))
}

// upgrade returns once the new agent is ready. The values have to change its pod.
func (s *scenario) upgrade(values string) {
	s.Helper()
	s.awaitReplacement(agentPods, func() { s.deploy("upgrade", values) })
}

// deploy runs `helm install` or `helm upgrade` on the packaged chart, as a
// user would, and waits only for the check Job.
func (s *scenario) deploy(verb, values string) {
	s.Helper()
	s.helm(verb, s.pack(values)...)
}

// deployRefused is deploy for values that Helm has to fail on. It returns what Helm printed.
func (s *scenario) deployRefused(verb, values string) string {
	s.Helper()
	cmd := exec.Command("helm", s.helmArgs(verb, s.pack(values)...)...)
	cmd.Dir = s.workDir
	out, err := cmd.CombinedOutput()
	if err == nil {
		s.Fatalf("%s succeeded:\n%s", cmd, out)
	}
	return string(out)
}

// pack writes the chart and the values to the working folder, and returns Helm's arguments for them.
func (s *scenario) pack(values string) []string {
	s.Helper()
	root, err := cluster.Root()
	s.must(err)
	s.run("helm", "package", filepath.Join(root, "charts", "nodemark"), "--version", "0.0.1")
	s.must(os.WriteFile(filepath.Join(s.workDir, "base.yaml"), []byte(baseValues), 0o600))
	s.must(os.WriteFile(filepath.Join(s.workDir, "values.yaml"), []byte(values), 0o600))
	return []string{"nodemark-0.0.1.tgz", "--values", "base.yaml", "--values", "values.yaml"}
}

// uninstall returns the log of the cleanup Job.
func (s *scenario) uninstall() string {
	s.Helper()
	s.helm("uninstall")
	s.awaitNoPods(agentPods)
	// One pod, so it succeeded at the first try.
	job := s.awaitPod(cleanupPods, func(pod *corev1.Pod) error {
		return unless(pod.Status.Phase == corev1.PodSucceeded, "it is %s", pod.Status.Phase)
	})
	return s.run("kubectl", "logs", job.Name, "--namespace", s.namespace)
}

func (s *scenario) helm(verb string, args ...string) string {
	s.Helper()
	return s.run("helm", s.helmArgs(verb, args...)...)
}

func (s *scenario) helmArgs(verb string, args ...string) []string {
	return append([]string{verb, release, "--namespace", s.namespace, "--timeout", patience.String()}, args...)
}
