package chart

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/nodemark/nodemark/test/internal/cluster"
)

const (
	chartDir  = "../../charts/nodemark"
	release   = "nodemark"
	namespace = "nodemark-system"
)

// helm runs helm with values on its standard input, and none of the user's configuration.
func helm(t *testing.T, kubeconfig, values string, args ...string) (string, error) {
	t.Helper()
	// go test caches a result until a file that the test itself has opened changes.
	if err := fs.WalkDir(os.DirFS(chartDir), ".", func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
		return "", err
	}
	program, err := cluster.Tool("helm")
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + kubeconfig, "HELM_NAMESPACE=" + namespace}
	cmd.Stdin = strings.NewReader(values)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("helm %s: %w\n%s", args[0], err, &stderr)
	}
	return string(out), nil
}

func template(t *testing.T, chart, values string, flags ...string) (string, error) {
	t.Helper()
	return helm(t, os.DevNull, values, append([]string{"template", release, chart, "--values=-", "--kube-version=1.34.3"}, flags...)...)
}

// verdict returns why the chart, or else `nodemark check --manifest`, refuses the values.
func verdict(t *testing.T, values string) error {
	t.Helper()
	rendered, err := template(t, chartDir, values)
	if err != nil {
		return err
	}
	return check(t, rendered, nil, "check", "--manifest", "-")
}

// check runs nodemark, and returns what it has to say against its input. Any other failure ends the test.
func check(t *testing.T, stdin string, environ []string, args ...string) error {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env, cmd.Stdin = slices.Concat(environ, []string{"NODEMARK_CLOUD=off"}), strings.NewReader(stdin)
	_, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 2 {
		return errors.New(string(exit.Stderr))
	}
	must(t, err)
	return nil
}

// manifest holds the rendered objects by Kind/name. Roles and their bindings have their namespace too.
type manifest map[string][]byte

func render(t *testing.T, values string, flags ...string) manifest {
	t.Helper()
	out, err := template(t, chartDir, values, flags...)
	must(t, err)
	return split(t, out)
}

func split(t *testing.T, stream string) manifest {
	t.Helper()
	m := manifest{}
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(stream))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return m
		}
		must(t, err)
		var object metav1.PartialObjectMetadata
		must(t, yaml.Unmarshal(document, &object))
		if strings.Contains(object.Kind, "Role") {
			m[path.Join(object.Kind, object.Namespace, object.Name)] = document
		} else if object.Kind != "" {
			m[path.Join(object.Kind, object.Name)] = document
		}
	}
}

// decode fails on a field that T does not have.
func decode[T any](t *testing.T, m manifest, id string) T {
	t.Helper()
	var object T
	if m[id] == nil {
		t.Fatalf("%s was not rendered", id)
	}
	must(t, yaml.UnmarshalStrict(m[id], &object))
	return object
}

func (m manifest) agent(t *testing.T) corev1.PodSpec {
	t.Helper()
	return decode[appsv1.DaemonSet](t, m, "DaemonSet/nodemark").Spec.Template.Spec
}

func (m manifest) helper(t *testing.T) corev1.PodSpec {
	t.Helper()
	return decode[appsv1.DaemonSet](t, m, "DaemonSet/nodemark-nvml").Spec.Template.Spec
}

func (m manifest) rulesFile(t *testing.T) string {
	t.Helper()
	return decode[corev1.ConfigMap](t, m, "ConfigMap/nodemark-rules").Data["rules.yaml"]
}

// variables returns the literal environment of the pod's container, as the kubelet would pass it.
func variables(t *testing.T, pod corev1.PodSpec) map[string]string {
	t.Helper()
	env := map[string]string{}
	for _, v := range pod.Containers[0].Env {
		if strings.Contains(strings.ReplaceAll(v.Value, "$$", ""), "$(") {
			t.Errorf("the kubelet would expand %s=%s", v.Name, v.Value)
		}
		if v.ValueFrom == nil {
			env[v.Name] = strings.ReplaceAll(v.Value, "$$", "$")
		}
	}
	return env
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
