package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/state"
)

// hostile clears the screen in two ways, sets the title and reverses the text after it.
const hostile = "a\x1b[2J\u009b2J\x1b]0;x\a\b\x7f\u202eb"

func isPlain(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
}

func TestEveryCommandPrintsTextAsText(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir(hostile, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"NODEMARK_FEATURES_DIR=" + hostile + " check",
		"NODEMARK_" + hostile + "=1 check",
		"NODEMARK_HOST_ROOT=" + filepath.Join(t.TempDir(), hostile) + " detect",
		"NODEMARK_HOST_ROOT=" + filepath.Join(t.TempDir(), hostile) + " detect -o json",
		"status --kubeconfig " + hostile + "/none",
		"help " + hostile,
		"plan --" + hostile,
	} {
		if _, stdout, stderr := run(line); !isPlain(stdout+stderr) || !strings.Contains(stdout+stderr, "[2J") {
			t.Errorf("%q prints %q", line, stdout+stderr)
		}
	}
}

func TestJSONMeansTheSameOnATerminal(t *testing.T) {
	const want = hostile + "\r\n\t é \\ 🙂"
	var out strings.Builder
	var got string
	if err := writeData(terminal{&out}, "json", want); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil || got != want || !isPlain(out.String()) {
		t.Errorf("%q reads as %q: %v", out.String(), got, err)
	}
}

func TestAPlanHasOneLineForEachItem(t *testing.T) {
	const forged = "x\n+ label forged=1\t\v\f\xff"
	var out strings.Builder
	err := planReport{
		Local:      true,
		Changes:    []marks.Change{{ID: marks.Label("a"), To: new("1"), Source: forged}},
		Rules:      []state.RuleMark{{ID: marks.Label(forged), Source: forged}},
		Conditions: []corev1.NodeCondition{{Message: forged}},
		Warnings:   []report.Event{{Message: forged}},
		Errors:     sourceErrors{"features": forged},
	}.writeText(&out)
	if err != nil || strings.Count(out.String(), "\n") != 5 || !isPlain(out.String()) {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
