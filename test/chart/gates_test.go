package chart

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nodemark/nodemark/internal/config"
)

func TestAQueryReachesTheAgentAsTypedAndGetsNoMountOrRight(t *testing.T) {
	t.Parallel()
	gates := []string{
		"file:/run/a(/up",
		`promql:http://prometheus:9090#query=sum by (a, b) (up{a=~"{node},, file:/etc/x/y,daemonset:a/b,\")$(A)",b='}',c=` + "`\\`} or up{a='1',b='}',c='2'})",
		"promql:http://prometheus:9090/it's#query=up",
		"daemonset:storage/csi",
	}
	plain := render(t, `readiness: {gates: ["file:/run/a(/up", "daemonset:storage/csi"]}`)
	asList, err := json.Marshal(gates)
	must(t, err)
	asText, err := json.Marshal(strings.Join(gates, ", "))
	must(t, err)

	for _, value := range [][]byte{asList, asText} {
		m := render(t, fmt.Sprintf("readiness: {gates: %[1]s}\nmaintenance: {gates: {start: %[1]s, drain: %[1]s}}\nrules: [{name: a, startupTaints: {wait: %s}}]", value, asList))
		cfg, rules := load(t, m)
		for _, list := range []config.Gates{cfg.ReadinessGates, cfg.MaintenanceStartGates, cfg.MaintenanceDrainGates} {
			var names []string
			for _, g := range list {
				names = append(names, g.Name)
			}
			equal(t, "the gates", names, gates)
		}
		equal(t, "the rule's gates", rules[0].StartupTaints["wait"], gates)
		equal(t, "the mounts", hostMounts(m.agent(t)), hostMounts(plain.agent(t)))
		equal(t, "the rights", rights(t, m), rights(t, plain))
	}
}

func TestTheBootModeMayAddTheStartupTaints(t *testing.T) {
	t.Parallel()
	m := render(t, "readiness: {mode: boot}\nrules: [{name: a, startupTaints: {example.com/wait: [cloud]}}]")
	cfg, _ := load(t, m)
	equal(t, "the mode", cfg.ReadinessMode, config.ModeBoot)
	equal(t, "the taints", slices.Sorted(maps.Keys(grant[map[string][]string](t, m, "settableTaints"))),
		[]string{"example.com/wait:NoSchedule", "nodemark.io/maintenance:NoSchedule", "nodemark.io/not-ready:NoSchedule"})
}

func TestBadQueriesAndConditionsAreRefusedByName(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		`readiness: {gates: ["promql:http://p#query=up{a='b',", cloud]}`:                   "lacks a closing bracket",
		`{hostNetwork: false, readiness: {gates: ["promql:http://127.0.0.1:1#query=up"]}}`: "only with hostNetwork=true",
		`maintenance: {servicingConditions: {a: "A,b=B"}}`:                                 `maintenance.servicingConditions.a: "A,b" may have only letters`,
		`maintenance: {servicingConditions: {a: true}}`:                                    "maintenance.servicingConditions.a: YAML read",
		`maintenance: {servicingConditions: {a: A=no}}`:                                    "is not True or False",
	} {
		if err := verdict(t, values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in it", values, err, want)
		}
	}
}
