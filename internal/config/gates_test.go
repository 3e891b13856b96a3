package config

import (
	"slices"
	"testing"
)

func TestEveryListOfGatesCarriesAQuery(t *testing.T) {
	const query = `promql:http://prometheus:9090#query=max by (a, b) (ALERTS{severity="page",node="{node}"})`
	const text = "gpu, " + query + " ,file:/a(,"
	want := []string{"gpu", query, "file:/a("}

	cfg := mustLoad(t, "READINESS_GATES="+text, "MAINTENANCE_START_GATES="+text, "MAINTENANCE_DRAIN_GATES="+text)
	for _, gates := range []Gates{cfg.ReadinessGates, cfg.MaintenanceStartGates, cfg.MaintenanceDrainGates} {
		var got []string
		for _, g := range gates {
			got = append(got, g.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	parsed := cfg.ParseRules([]byte(`rules: [{name: a, startupTaints: {wait: [gpu, '` + query + `', 'file:/a(']}}]`))
	if rules, ok := parsed.Get(); !ok || !slices.Equal(rules[0].StartupTaints["wait"], want) {
		t.Errorf("in a rule: got %v, %v", rules, parsed.Err())
	}
}
