package cli

import (
	"os"
	"strings"
	"testing"
)

func TestCheckListsEveryErrorAndEveryNoExecuteTaint(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"good", "bad"} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range map[string]string{
		"good.yaml": "rules:\n- {name: a, taints: {t: 'v:NoExecute'}}\n- {name: b, taints: {t: null, fixed: NoSchedule}}",
		"bad.yaml":  "rules:\n- {name: a, lables: {}}\n- {name: a, labels: {}}",
		"good/f":    "raid",
		"bad/f":     "raid\nnodemark.io/zone=a",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, tc := range []struct {
		settings string
		code     int
		want     []string
	}{
		{"NODEMARK_RULES_FILE=good.yaml NODEMARK_FEATURES_DIR=good NODEMARK_TAINTS=fixed:NoExecute", 0, []string{
			"Rules: 2", "Feature files: 1", "NODEMARK_TAINTS sets the taint fixed:NoExecute",
			"rule a sets the taint t=v:NoExecute", "rule b lifts the NoExecute taint t.", "rule b lifts the NoExecute taint fixed.",
		}},
		{"NODEMARK_RULES_FILE=bad.yaml NODEMARK_FEATURES_DIR=bad NODEMARK_DRY_RUN=2", 2, []string{"NODEMARK_DRY_RUN", "bad.yaml:2: ", "bad.yaml:3: ", "bad/f:2: "}},
		{"NODEMARK_RULES_FILE=missing.yaml", 2, []string{"missing.yaml: no such file"}},
		{"NODEMARK_FEATURES_DIR=bad", 2, []string{"reserved"}},
		{"NODEMARK_FEATURES_DIR=missing", 0, []string{"missing does not exist"}},
	} {
		code, stdout, stderr := run(tc.settings + " NODEMARK_HOST_ROOT=. check")
		for _, want := range tc.want {
			if code != tc.code || !strings.Contains(stdout+stderr, want) {
				t.Errorf("%s: exit %d with %q, want %d with %q", tc.settings, code, stdout+stderr, tc.code, want)
			}
		}
	}
}
