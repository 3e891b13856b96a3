package cli

import (
	"encoding/json"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodemark/nodemark/internal/fake/fakecloud"
	"github.com/nodemark/nodemark/internal/fake/fakehost"
)

// run runs a command line, which may start with variables, as in a shell.
func run(line string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	p := Process{Args: []string{"nodemark"}, Environ: []string{"NODEMARK_CLOUD=off"}, Stdout: &out, Stderr: &errs, Version: "v1.2.3"}
	for word := range strings.FieldsSeq(line) {
		if len(p.Args) == 1 && strings.Contains(word, "=") {
			p.Environ = append(p.Environ, word)
		} else {
			p.Args = append(p.Args, word)
		}
	}
	code = Main(p)
	return code, out.String(), errs.String()
}

func TestExitCodesAndMessages(t *testing.T) {
	for _, tc := range []struct {
		line string
		code int
		want string
	}{
		{"version", 0, "nodemark v1.2.3"},
		{"check", 0, "valid"},
		{"NODEMARK_DRYRUN=1 check", 0, "the nearest is NODEMARK_DRY_RUN"},
		{"NODEMARK_DRY_RUN=2 check", 2, `NODEMARK_DRY_RUN="2"`},
		{"NODEMARK_DRY_RUN=2 run", 2, "spec.nodeName)\n  NODEMARK_DRY_RUN"},
		{"NODE_NAME=n1 KUBECONFIG=/no/such/file run", 2, "/no/such/file"},
		{"POD_NAMESPACE=Node.Mark check", 2, "POD_NAMESPACE"},
		{"check --manifest /no/such/file", 2, "read the manifest from /no/such/file"},
		{"check --manifest=", 2, "read the manifest"},
		{"nvml-helper", 2, "NODEMARK_NVML_SOCKET"},
		{"plan", 2, "name a Node"},
		{"cleanup", 2, "--all"},
		{"cleanup n1 --all", 2, "--all"},
		{"detect -o xml", 2, "json or yaml"},
		{"detcet", 2, "Did you mean"},
	} {
		if code, stdout, stderr := run(tc.line); code != tc.code || !strings.Contains(stdout+stderr, tc.want) {
			t.Errorf("%s: exit %d with %q, want %d with %q", tc.line, code, stdout+stderr, tc.code, tc.want)
		}
	}
}

func TestRunSaysWhatToDoAboutATakenPort(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	text := `{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],"clusters":[{"name":"c","cluster":{"server":"http://` + taken.Addr().String() + `"}}]}`
	if err := os.WriteFile(kubeconfig, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	code, _, stderr := run("NODE_NAME=n1 NODEMARK_HTTP_ADDR=" + taken.Addr().String() + " run --kubeconfig " + kubeconfig)
	if code != exitFailure || !strings.Contains(stderr, "set NODEMARK_HTTP_ADDR to a free port") {
		t.Errorf("exit %d with %q", code, stderr)
	}
}

func TestDetectReportsAFailedSourceAndSucceeds(t *testing.T) {
	root := t.TempDir()
	if err := fakehost.CloudT4().Write(root); err != nil {
		t.Fatal(err)
	}
	metadata := httptest.NewServer(fakecloud.AWS(fakecloud.Instance{Type: "g4dn.xlarge", Region: "us-west-2", Zone: "us-west-2a"}))
	defer metadata.Close()

	code, stdout, stderr := run("NODEMARK_CLOUD=auto NODEMARK_COMPAT=topology NODEMARK_METADATA_URL=" + metadata.URL + " NODEMARK_HOST_ROOT=" + root + " detect -o json")
	var got detectReport
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || code != 0 {
		t.Fatalf("exit %d, %v: %s%s", code, err, stdout, stderr)
	}
	if got.Labels["nodemark.io/gpu.type"] != "t4" || got.Labels["topology.kubernetes.io/zone"] != "us-west-2a" || len(got.Errors) != 1 || got.Errors["nvml"] == "" {
		t.Errorf("got %s", stdout)
	}
}
