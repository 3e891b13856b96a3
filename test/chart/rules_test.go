package chart

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"

	"github.com/nodemark/nodemark/internal/config"
)

// The values are a rules file too, so the agent's parser can say what they should come to.
func TestRulesReachTheAgentAsTyped(t *testing.T) {
	t.Parallel()
	const values = `
rules:
  - name: "1.10"
    selector: "nodemark.io/gpu.type in (h100, h200), nodemark.io/gpu.count>4, !example.com/spare, pool!=a, zone==, arch notin (arm64), a/b, nodemark.io/declared"
    labels: {version: "1.10", answer: "no", octal: "010", large: "1e3", nodemark.io/zones: a, word: "null", empty: ""}
    taints: {example.com/training: "true:NoSchedule", example.com/costly: PreferNoSchedule}
    startupTaints: {example.com/a: ["daemonset:infra/registry", "https://127.0.0.1:1/a,b#status=404&insecure"], example.com/b: []}
  - name: "only nulls: # {{ .Values }}"
    selector: nodemark.io/zones
    nodes: ["123", gpu-7]
    labels: {version: null}
    taints: {example.com/training: null}
    startupTaints: {nodemark.io/not-ready: null}
`
	cfg, got := load(t, render(t, values))
	want, valid := cfg.ParseRules([]byte(values)).Get()
	if diff := cmp.Diff(want, got, cmp.Transformer("text", func(s labels.Selector) string { return fmt.Sprint(s) })); diff != "" || !valid {
		t.Errorf("(-typed +rendered)\n%s", diff)
	}
}

func TestAPoolsPolicyReachesTheAgent(t *testing.T) {
	t.Parallel()
	cfg, rules := load(t, render(t, `
maintenance: {maxNodes: 20%}
drain: {enabled: true}
rules:
  - name: training
    maintenance: {maxNodes: 10%, minServing: 10000000, action: drain, settle: off, window: "Sat 02:00-06:00"}
    drain: {allow: [emptydir], wait: [do-not-disrupt, jobs], timeout: 12h}`))
	p := cfg.With(rules[0].Policy)
	equal(t, "the fleet's limit", p.MaintenanceMaxNodes, config.Share{Percent: 20})
	equal(t, "the pool", p.Pool, config.Pool{Name: "training", MaxNodes: config.Share{Percent: 10}, MinServing: 10000000})
	equal(t, "the times", []time.Duration{p.MaintenanceSettle, p.DrainTimeout}, []time.Duration{0, 12 * time.Hour})
	equal(t, "the pods that finish", p.DrainWait, config.DrainWait{DoNotDisrupt: true, Jobs: true})
}

func TestTheSchemaRefusesAGlobalKeyInARule(t *testing.T) {
	t.Parallel()
	for _, path := range []string{
		"drain.enabled", "maintenance.taint", "maintenance.excludeLB", "maintenance.servicingFiles",
		"maintenance.servicingConditions", "maintenance.maxControlPlaneNodes", "maintenance.gates",
	} {
		group, key, _ := strings.Cut(path, ".")
		_, err := template(t, chartDir, fmt.Sprintf("rules: [{name: a, %s: {%s: a}}]", group, key))
		if err == nil || !strings.Contains(err.Error(), "schema") || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestNoChangeOfTheRulesRestartsAPod(t *testing.T) {
	t.Parallel()
	none, some := render(t, ""), render(t, "rules: [{name: a, labels: {a: b}, taints: {c: NoExecute}, startupTaints: {d: ['file:/run/e', 'daemonset:f/g']}}]")
	for _, id := range []string{"DaemonSet/nodemark", "DaemonSet/nodemark-nvml"} {
		equal(t, id, string(some[id]), string(none[id]))
	}
	cfg, rules := load(t, render(t, "rules: null"))
	mount := mountOf(none.agent(t), "rules")
	equal(t, "rules", len(rules), 0)
	equal(t, "the file and its subPath", []string{path.Join(mount.MountPath, "rules.yaml"), mount.SubPath}, []string{cfg.RulesFile, ""})
}

func TestBadRulesAreRefusedByName(t *testing.T) {
	t.Parallel()
	const settings = "{taints: {fixed: NoSchedule}, gpu: {faultTaint: 'fault:NoSchedule'}, nvml: {enabled: false}, "
	for rule, want := range map[string]string{
		`{labels: {a: b}}`:                          "name",
		`{name: 1.10, labels: {a: b}}`:              "name",
		`{name: a, lables: {a: b}}`:                 "lables",
		`{name: a, nodes: [], labels: {a: b}}`:      "nodes",
		`{name: a, selector: null, labels: {a: b}}`: "selector",
		`{name: a, startupTaints: {a: node-ready}}`: "startupTaints",
		`{name: a}`:                                 "rules[1]: the rule does nothing",
		`{name: first, labels: {a: b}}`:             `rules[1].name: "first" is already the name of the rule on line`,
		`{name: a, labels: {a: 1.10}}`:              "rules[1].labels.a: YAML read this as 1.1",
		`{name: a, labels: {a: no}}`:                "rules[1].labels.a: YAML read this as false",
		`{name: a, labels: {a: "b c"}}`:             `rules[1].labels.a: "b c" may have only letters`,
		`{name: a, labels: {"a b": null}}`:          `rules[1].labels.a b: "a b" is not a valid key`,
		`{name: a, taints: {a: Never}}`:             `rules[1].taints.a: "a:Never" is not a taint`,
		`{name: a, nodes: [gpu-*], labels: {}}`:     `rules[1].nodes[0]: "gpu-*" is not the name of a Node`,
		`{name: a, selector: "a in b", labels: {}}`: `rules[1].selector: "a in b" is not a label selector`,
		`{name: a, selector: "", labels: {}}`:       `rules[1].selector: is empty`,
		`{name: a, startupTaints: {a: [ready]}}`:    `rules[1].startupTaints.a[0]: "ready" is not a gate`,
		`{name: a, startupTaints: {a: [gpu]}}`:      `rules[1].startupTaints.a[0]: the gate gpu cannot pass`,
		`{name: a, startupTaints: {fixed: []}}`:     `rules[1].startupTaints.fixed: taints or gpu.taint sets this taint`,
		`{name: a, taints: {wait: NoSchedule}}`:     `rules[1].taints.wait: the key is under both taints and startupTaints`,
		`{name: a, taints: {fault: null}}`:          `rules[1].taints.fault: this is the key of gpu.faultTaint`,

		`{name: a, selector: "!nodemark.io/maintenance-state", labels: {}}`: "rules[1].selector: selectors do not see nodemark.io/maintenance-state",
		`{name: a, selector: "a,nodemark.io/gpu.tpye=t4", labels: {}}`:      `nodemark.io/gpu.tpye is not a detected label; the nearest is nodemark.io/gpu.type`,
		`{name: a, taints: {nodemark.io/not-ready: NoSchedule}}`:            `rules[1].taints.nodemark.io/not-ready: startupTaints removes this taint`,
		`{name: a, labels: {nodemark.io/servicing-signal: null}}`:           `rules[1].labels.nodemark.io/servicing-signal: this label follows maintenance`,

		"{name: a, labels: {}, selector: " + strings.Repeat("k", 64) + "}": "no more than 63",
	} {
		err := verdict(t, settings+"rules: [{name: first, startupTaints: {wait: []}}, "+rule+"]}")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got: %v", rule, want, err)
		}
	}
}

// The policy changes at once, and the kubelet brings the rules a moment before that or a minute after.
func TestAnUpgradeOfRulesAndPolicyConvergesWhicheverLandsFirst(t *testing.T) {
	t.Parallel()
	s, k := newSite(t), newKubelet(t)
	const common = "cloud: off\nhttpAddr: off\nnvml: {enabled: false}\nreadiness: {mode: continuous, grace: off}\n"
	version := func(name, effect string) string {
		return common + strings.NewReplacer("NAME", name, "EFFECT", effect).Replace(`
rules:
  - name: pool
    labels: {example.com/tier: NAME, example.com/NAME: "1.10"}
    taints: {example.com/costly: "NAME:EFFECT"}
    startupTaints: {example.com/wait-NAME: ["file:/run/never"]}`)
	}
	first, second := version("first", "NoSchedule"), version("second", "PreferNoSchedule")
	firstMarks := []string{"example.com/tier=first", "example.com/first=1.10", "example.com/costly=first:NoSchedule", "example.com/wait-first:NoSchedule"}

	s.install(t, common)
	agent := kubernetes.NewForConfigOrDie(s.agent(t))
	k.startAgent(t, s)
	s.awaitMarks(t, "NodemarkReady=True")

	k.syncRules(t, render(t, first))
	s.awaitEvent(t, "reason=ChangeRefused", "example.com/first")
	s.install(t, first)
	s.awaitMarks(t, firstMarks...)

	s.install(t, second)
	eventually(t, func() error { return try(t, agent, ownNode, label("example.com/tier", "second")) })
	s.awaitMarks(t, firstMarks...)
	k.syncRules(t, render(t, second))
	s.awaitMarks(t, "example.com/tier=second", "example.com/second=1.10", "example.com/costly=second:PreferNoSchedule", "example.com/wait-second:NoSchedule",
		"-example.com/first", "-example.com/costly=first", "-example.com/wait-first")

	s.install(t, common+"admissionPolicy: {extraKeys: [landed]}")
	eventually(t, func() error { return try(t, agent, ownNode, label("landed", "true")) })
	k.syncRules(t, render(t, common))
	s.awaitMarks(t, "-example.com/", "NodemarkReady=True", "foreign.example/label=a")
}
