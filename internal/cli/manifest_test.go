package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const renderedChart = `---
# Source: parent/templates/other.yaml
{apiVersion: example.com/v1, kind: DaemonSet, spec: {template: text}}
---
{apiVersion: apps/v1, kind: DaemonSet, spec: {template: {spec: {containers: [{name: agent}]}}}}
---
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {rules.yaml: not ours}}
---
apiVersion: apps/v1
kind: DaemonSet
spec:
  template:
    spec:
      containers:
        - name: sidecar
        - name: agent
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: NODEMARK_RULES_FILE, value: /etc/rules/rules.yaml}
            - {name: NODEMARK_FEATURES_DIR, value: /etc/features}
            - {name: NODEMARK_TAINTS, value: "fixed:NoExecute"}
          volumeMounts: [{name: rules, mountPath: /etc/rules}]
      volumes: [{name: rules, configMap: {name: ours}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: ours}
data:
  rules.yaml: |
    rules:
    - {name: a, selector: pool, labels: {a: b}}
`

func TestCheckTakesTheSettingsAndTheRulesFromAManifest(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(renderedChart, old, with, 1) }
	const valid = "The settings are valid.\n! NODEMARK_TAINTS sets the taint fixed:NoExecute, " + evicts + ".\nours/rules.yaml is valid. Rules: 1.\n"
	for name, tc := range map[string]struct {
		text string
		code int
		want string
	}{
		"valid":             {renderedChart, 0, valid},
		"saved on Windows":  {"\uFEFF" + strings.ReplaceAll(renderedChart, "\n", "\r\n"), 0, valid},
		"a bad setting":     {edit("fixed:NoExecute", "$$(A)"), 2, `NODEMARK_TAINTS="$(A)"`},
		"a long key":        {edit("pool", strings.Repeat("k", 64)), 2, "ours/rules.yaml:2: rules[0].selector: "},
		"a value elsewhere": {edit(`value: "fixed:NoExecute"`, "valueFrom: {secretKeyRef: {key: a}}"), 0, "NODEMARK_TAINTS has valueFrom"},
		"nothing":           {"", 2, "it has 0 DaemonSets"},
		"two releases":      {renderedChart + renderedChart, 2, "it has 2 DaemonSets"},
		"no rules":          {edit("metadata: {name: ours}", ""), 2, "no ConfigMap with the agent's /etc/rules/rules.yaml"},
		"not YAML":          {"a: b\n---\n[", 2, "document 2: "},
		"not an object":     {"text", 2, "not a Kubernetes object"},
	} {
		file := filepath.Join(t.TempDir(), "manifest.yaml")
		if err := os.WriteFile(file, []byte(tc.text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, from := range []string{file, "-"} {
			var out strings.Builder
			code := Main(Process{
				Args:    []string{"nodemark", "check", "--manifest", from},
				Environ: []string{"NODEMARK_CLOUD=off", "NODEMARK_DRY_RUN=not read"},
				Stdin:   strings.NewReader(tc.text), Stdout: &out, Stderr: &out,
			})
			if code != tc.code || !strings.Contains(out.String(), tc.want) || tc.want == valid && out.String() != valid {
				t.Errorf("%s from %s: exit %d with %q, want %d with %q", name, from, code, &out, tc.code, tc.want)
			}
		}
	}
}
