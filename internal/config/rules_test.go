package config

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemark/nodemark/internal/facts"
)

const (
	sampleRules = `rules:
  - name: pool
    selector: nodemark.io/gpu.count>4, pool in (a,b)
    labels: {version: 1.10, spot: no, id: 007, empty: "", word: "null"}
    taints: {costly: prefernoschedule, training: "true:NoSchedule"}
  - name: canary
    nodes: [gpu-7]
    labels:
      spot: null
    taints: {training: ~}
    startupTaints: {waits: [Node-Ready], open: [], gone: null}
`
	sampleJSON = `{
	"rules": [
		{"name":"pool", "selector": "nodemark.io\/gpu.count\u003e4, pool in (a,b)",
		 "labels": {"version": 1.10, "spot": "no", "id": "007", "empty": "", "word": "null"},
		 "taints": {"costly": "PreferNoSchedule", "training": "true:NoSchedule"}},
		{"name": "canary", "nodes": ["gpu-7"], "labels": {"spot": null}, "taints": {"training": null},
		 "startupTaints": {"waits": ["node-ready"], "open": [], "gone": null}}
	]
}`
	sampleAnchors = `x-first: &first {version: 1.10, spot: yes}
x-second: &second {version: 2, id: 007, empty: "", word: !!str null}
x-canary: &canary {name: base, nodes: [gpu-7], labels: {spot: &none null}}
rules:
  - name: pool
    selector: nodemark.io/gpu.count>4, pool in (a,b)
    labels: {spot: no, <<: [*first, *second]}
    taints: {costly: ":PreferNoSchedule", training: "true:NoSchedule"}
  - <<: *canary
    name: canary
    taints: {training: *none}
    startupTaints: {waits: [node-ready], open: [], gone: *none}
`
)

func inUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func savedRules() map[string]string {
	return map[string]string{
		"plain": sampleRules, "JSON": sampleJSON, "anchors": sampleAnchors,
		"mark and CRLF":   "\uFEFF" + strings.ReplaceAll(sampleRules, "\n", "\r\n"),
		"JSON with tabs":  "\t\n\t" + strings.ReplaceAll(sampleJSON, ": ", ":\t") + "\t\n\t\n\t",
		"UTF-16":          inUTF16(sampleRules),
		"document marks":  "# pools\n---\n" + sampleRules + "---\n",
		"Latin-1 comment": "# gr\xF6\xDFe\n\n" + sampleRules,
		"no last newline": strings.TrimSpace(sampleRules),
	}
}

func TestRulesMeanTheSameHoweverTheyAreSaved(t *testing.T) {
	selector, err := labels.Parse("nodemark.io/gpu.count>4,pool in (a,b)")
	if err != nil {
		t.Fatal(err)
	}
	want := []facts.Rule{{
		Name: "pool", Selector: selector,
		Labels: map[string]*string{"version": new("1.10"), "spot": new("no"), "id": new("007"), "empty": new(""), "word": new("null")},
		Taints: map[string]*facts.RuleTaint{"costly": {Effect: "PreferNoSchedule"}, "training": {Value: "true", Effect: "NoSchedule"}},
	}, {
		Name: "canary", Nodes: []string{"gpu-7"},
		Labels: map[string]*string{"spot": nil}, Taints: map[string]*facts.RuleTaint{"training": nil},
		StartupTaints: map[string][]string{"waits": {"node-ready"}, "open": {}, "gone": nil},
	}}
	for name, text := range savedRules() {
		parsed := Config{}.ParseRules([]byte(text))
		got, _ := parsed.Get()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, parsed.Err(), diff)
		}
	}
}

func ruleWith(fields string) string { return "rules:\n- {name: a, " + fields + "}" }

func aliasBomb() string {
	text := []byte("x-0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 12; i++ {
		text = fmt.Appendf(text, "x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return string(text) + "rules: []"
}

// brokenRules holds files with one error each, and what its message says.
func brokenRules() map[string]string {
	const label = "labels: {k: v}"
	return map[string]string{
		"":                                     "r.yaml: the file is empty; to have no rules, write rules: []",
		"---\n# nothing\n":                     "the file is empty",
		"{}":                                   "r.yaml:1: the key rules is missing",
		"rules:\n":                             "r.yaml:1: rules: has no value",
		"- name: a":                            "must be a map with the key rules, but is a list",
		"\nRuels: []":                          "r.yaml:2: Ruels: no such field; the nearest is rules",
		"rules: {a: b}":                        "rules: must be a list",
		"rules:\n-\n":                          "rules[0]: must be a map",
		"rules: []\nrules: []":                 "r.yaml:2: rules: the key is given twice, first on line 1",
		"rules: []\n---\nrules: []":            "r.yaml:3: a second YAML document",
		"rules:\n\t- name: a":                  "r.yaml: yaml: line 2: found character that cannot start any token; " + syntaxAdvice,
		"```yaml\nrules: []\n```":              "Markdown fences",
		"// pools\n{\"rules\": []}":            "// comments",
		"rules:\n- name:\u00A0a\n  labels: {}": "no-break spaces",
		"rules: [*nowhere]":                    "unknown anchor 'nowhere'",
		"rules:\n- name: a":                    "r.yaml:2: rules[0]: the rule does nothing",
		"rules:\n- " + label:                   "the rule has no name",

		ruleWith(label) + "\n- {name: a, labels: {}}":       `r.yaml:3: rules[1].name: "a" is already the name of the rule on line 2`,
		"rules:\n- name: a\n  labels:\n    k:\n":            "r.yaml:4: rules[0].labels.k: has no value; to take the key away, write null",
		"rules:\n- name: a\n  labels:\n":                    "rules[0].labels: must be a map",
		"rules:\n- name: a\n  selector: !a, b\n  " + label:  "in quotes",
		"rules:\n- name: a\n  selector: ! gpu\n  " + label:  "r.yaml:3: selector: YAML reads ! as a tag",
		"rules:\n- name: a\n  selector:\n  " + label:        "r.yaml:3: rules[0].selector: must be text, but is empty",
		"rules:\n- name: a\n  labels: {{ .Values.labels }}": "template",

		ruleWith("lables: {k: v}"):                                                          "r.yaml:2: rules[0].lables: no such field; the nearest is labels",
		ruleWith("labels: {k: v, k: w}"):                                                    "given twice",
		ruleWith("labels: {k: two words}"):                                                  `rules[0].labels.k: "two words" is not a valid value`,
		ruleWith("labels: {a/b/c: v}"):                                                      "not a valid key",
		ruleWith("labels: [k=v]"):                                                           "must be a map",
		ruleWith("selector: ' ', " + label):                                                 "selector: is empty; for a rule on every node, leave it out",
		ruleWith("selector: {matchLabels: {}}, " + label):                                   "as for kubectl -l",
		ruleWith("selector: 'a in b', " + label):                                            "not a label selector",
		ruleWith("selector: '!nodemark.io/gpu.typ', " + label):                              "the nearest is nodemark.io/gpu.type",
		ruleWith("selector: nodemark.io/maintenance-state, " + label):                       "selectors do not see",
		ruleWith("nodes: [], " + label):                                                     "nodes: is empty",
		ruleWith("nodes: null, " + label):                                                   "nodes: is empty",
		ruleWith("nodes: ['gpu-*'], " + label):                                              "nodes[0]: \"gpu-*\" is not the name of a Node",
		ruleWith("taints: {k: 'v:NoShedule'}"):                                              "the nearest is NoSchedule",
		ruleWith("startupTaints: {k: [node-redy]}"):                                         "startupTaints.k[0]: ",
		ruleWith("startupTaints: {k: [gpu]}"):                                               "NODEMARK_NVML_LIBRARY=off",
		ruleWith("labels: {nodemark.io/maintenance-state: x}"):                              "follows maintenance",
		ruleWith("labels: {nodemark.io/servicing-signal: null}"):                            "follows maintenance",
		ruleWith("taints: {nodemark.io/maintenance: null}"):                                 "NODEMARK_MAINTENANCE_TAINT",
		ruleWith("startupTaints: {nodemark.io/maintenance: []}"):                            "NODEMARK_MAINTENANCE_TAINT",
		ruleWith("taints: {sick: NoExecute}"):                                               "NODEMARK_GPU_FAULT_TAINT",
		ruleWith("taints: {nodemark.io/not-ready: NoSchedule}"):                             "NODEMARK_STARTUP_TAINTS",
		ruleWith("startupTaints: {fixed: []}"):                                              "NODEMARK_TAINTS",
		ruleWith("taints: {k: NoSchedule}, startupTaints: {k: []}"):                         "under both taints and startupTaints",
		ruleWith("labels: {node.kubernetes.io/exclude-from-external-load-balancers: null}"): "follows maintenance",

		"rules: &self [*self]":                                        "deeper than the limit of 32",
		"rules: [&self {<<: *self}]":                                  "deeper than the limit of 32",
		"rules: " + strings.Repeat("[", 20_000):                       "exceeded max depth",
		"rules: " + strings.Repeat("[", 40) + strings.Repeat("]", 40): "r.yaml:1: lists, maps and aliases are nested deeper than the limit of 32",
		aliasBomb(): "limit of 500000 keys and values",
		"x-a: &a " + strings.Repeat("a", 10_000) + "\nrules: [" + strings.Repeat("*a,", 1000) + "]": "8 MiB",
	}
}

func TestAnErrorInTheRulesIsNamedWithItsPlace(t *testing.T) {
	cfg, _, err := Load([]string{"NODEMARK_RULES_FILE=r.yaml", "NODEMARK_TAINTS=fixed:NoSchedule", "NODEMARK_GPU_FAULT_TAINT=sick:NoSchedule", "NODEMARK_NVML_LIBRARY=off"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range brokenRules() {
		if err := cfg.ParseRules([]byte(text)).Err(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.100q\n got %v\nwant one error with %q", text, err, want)
		}
	}
}

func TestEveryErrorInTheRulesIsListedUpToALimit(t *testing.T) {
	for count, lines := range map[int]int{3: 3, maxErrors + 7: maxErrors + 1} {
		err := Config{}.ParseRules([]byte("rules:\n" + strings.Repeat("- title: a\n", count))).Err()
		if got := strings.Split(fmt.Sprint(err), "\n"); len(got) != lines || count > maxErrors && !strings.HasSuffix(got[maxErrors], "and 7 more errors") {
			t.Errorf("%d errors: got %v", count, err)
		}
	}
}

func TestOnlyAnEmptyListMeansNoRules(t *testing.T) {
	cfg := Config{RulesFile: filepath.Join(t.TempDir(), "rules.yaml")}
	if got := cfg.ReadRules(); got.State() != facts.Failed {
		t.Errorf("a missing file is %s", got.State())
	}
	for text, want := range map[string]facts.State{"rules: []": facts.Known, "rules: []\n" + strings.Repeat("#", maxRulesSize): facts.Failed} {
		if err := os.WriteFile(cfg.RulesFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := cfg.ReadRules(); got.State() != want {
			t.Errorf("a file of %d bytes is %s: %v", len(text), got.State(), got.Err())
		}
	}
	for end := range len(sampleRules) {
		if rules, valid := cfg.ParseRules([]byte(sampleRules[:end])).Get(); valid && len(rules) == 0 {
			t.Errorf("%q reads as no rules", sampleRules[:end])
		}
	}
}

// checkParsed holds for any input: there are errors that name the file, or rules that the API server would take.
// It returns how many rules there are.
func checkParsed(t *testing.T, data []byte) int {
	t.Helper()
	parsed := Config{RulesFile: "r.yaml"}.ParseRules(data)
	rules, valid := parsed.Get()
	if !valid {
		for line := range strings.Lines(parsed.Err().Error()) {
			if !strings.HasPrefix(line, "r.yaml:") {
				t.Fatalf("%q: the error %q has no place", data, line)
			}
		}
	}
	for _, rule := range rules {
		var wrong []string
		for key, value := range rule.Labels {
			if wrong = append(wrong, content.IsLabelKey(key)...); value != nil {
				wrong = append(wrong, content.IsLabelValue(*value)...)
			}
		}
		for key, taint := range rule.Taints {
			if wrong = append(wrong, content.IsLabelKey(key)...); taint != nil {
				wrong = slices.Concat(wrong, content.IsLabelValue(taint.Value), content.IsLabelKey(string(taint.Effect)))
			}
		}
		if len(wrong) > 0 || rule.Name == "" || rule.Selector != nil && rule.Selector.Empty() {
			t.Fatalf("%q gives the rule %+v: %q", data, rule, wrong)
		}
	}
	return len(rules)
}

func FuzzParseRules(f *testing.F) {
	for _, text := range savedRules() {
		f.Add([]byte(text))
	}
	for text := range brokenRules() {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkParsed(t, data) })
}

func TestMutatedRulesAreValidOrRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	seeds := []string{sampleRules, sampleJSON, sampleAnchors}
	pieces := []string{"", "\n", " ", ": ", "- ", "[", "]", "{", "}", ",", `"`, "&first ", "*first ", "<<: ", "! ", "null", "---\n", "\x00", "\xFF", "#", "? "}
	const runs = 3000
	var accepted int
	for range runs {
		text := seeds[random.IntN(len(seeds))]
		for range 1 + random.IntN(3) {
			at := random.IntN(len(text))
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(6), len(text)):]
		}
		if checkParsed(t, []byte(text)) > 0 {
			accepted++
		}
	}
	if accepted < runs/50 || accepted > runs/2 {
		t.Errorf("%d of %d mutated files give rules; the checks need both valid and refused ones", accepted, runs)
	}
}

func manyRules(count int) []byte {
	data := []byte("rules:\n")
	for i := range count {
		data = fmt.Appendf(data, "- name: pool-%d\n  selector: pool in (p%[1]d), nodemark.io/cpu.count>4\n  labels: {example.com/pool-%[1]d: yes}\n  taints: {example.com/pool-%[1]d: NoSchedule}\n", i)
	}
	return data
}

func TestParsingRulesAllocatesInProportion(t *testing.T) {
	perRule := func(count int) float64 {
		data := manyRules(count)
		return testing.AllocsPerRun(1, func() {
			if parsed := (Config{}).ParseRules(data); parsed.Err() != nil {
				t.Fatal(parsed.Err())
			}
		}) / float64(count)
	}
	if few, many := perRule(500), perRule(5000); many > 1.2*few {
		t.Errorf("%.0f allocations a rule for 500 rules, but %.0f for 5000", few, many)
	}
}

func BenchmarkParseRules(b *testing.B) {
	for _, count := range []int{500, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			data := manyRules(count)
			b.ReportAllocs()
			for b.Loop() {
				if err := (Config{}).ParseRules(data).Err(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestADenseFileIsRefusedBeforeItIsParsed(t *testing.T) {
	for _, item := range []string{"a,", "\n-", "\na:"} {
		data := []byte("rules: " + strings.Repeat(item, 300_000))
		var err error
		allocations := testing.AllocsPerRun(1, func() { err = Config{}.ParseRules(data).Err() })
		if !strings.Contains(fmt.Sprint(err), "limit of 250000 for each MiB") || allocations > 1000 {
			t.Errorf("%q: got %.200v after %.0f allocations", item, err, allocations)
		}
	}
	if err := (Config{}).ParseRules([]byte("rules: []" + strings.Repeat("\n\n#,:", 200_000))).Err(); err != nil {
		t.Errorf("comments and blank lines count: %v", err)
	}
}

func TestAliasesOfASelectorShareIt(t *testing.T) {
	rules, _ := Config{}.ParseRules([]byte("rules: [{name: a, selector: &s 'a,b', labels: {}}, {name: b, selector: *s, labels: {}}]")).Get()
	first, _ := rules[0].Selector.Requirements()
	if second, _ := rules[1].Selector.Requirements(); &first[0] != &second[0] {
		t.Error("the selector is held twice")
	}
}
