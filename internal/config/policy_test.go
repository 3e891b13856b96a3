package config

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/setting"
)

func loaded(t *testing.T, environ ...string) Config {
	t.Helper()
	cfg, _, err := Load(environ, nil)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// ruledBy returns the settings of a node that all the rules select.
func ruledBy(t *testing.T, cfg Config, text string) (settings []facts.Setting) {
	t.Helper()
	parsed := cfg.ParseRules([]byte(text))
	rules, valid := parsed.Get()
	if !valid {
		t.Fatal(parsed.Err())
	}
	for _, rule := range rules {
		settings = Amend(settings, rule.Policy)
	}
	return settings
}

func TestARulesSettingMeansWhatItsVariableDoes(t *testing.T) {
	base := []string{"NODEMARK_MAINTENANCE_MAX_NODES=5", "NODEMARK_DRAIN_TIMEOUT=1h", "NODEMARK_READINESS_GATES=off"} // gates do not compare
	for fields, variable := range map[string]string{
		`maintenance: {action: Drain}`:                          "MAINTENANCE_ACTION=drain",
		`maintenance: {settle: 2m}`:                             "MAINTENANCE_SETTLE=2m",
		`maintenance: {settle: false}`:                          "MAINTENANCE_SETTLE=off",
		`maintenance: {lead: ""}`:                               "MAINTENANCE_LEAD=off",
		`maintenance: {signals: [default, "updater:drain"]}`:    "MAINTENANCE_SIGNALS=default,updater:drain",
		`maintenance: {signals: "-updater, reboot-required"}`:   "MAINTENANCE_SIGNALS=-updater,reboot-required",
		`maintenance: {window: "Sat,Sun 02:00-06:00"}`:          "MAINTENANCE_WINDOW=Sat,Sun 02:00-06:00",
		`maintenance: {pendingTaint: "a.example/b:NoSchedule"}`: "MAINTENANCE_PENDING_TAINT=a.example/b:NoSchedule",
		`maintenance: {window: ""}`:                             "MAINTENANCE_WINDOW=always",
		`drain: {allow: [emptydir, " unmanaged "]}`:             "DRAIN_ALLOW=emptydir,unmanaged",
		`drain: {wait: []}`:                                     "DRAIN_WAIT=off",
		`drain: {waitSelector: "app in (a,b)"}`:                 "DRAIN_WAIT_SELECTOR=app in (a,b)",
		`drain: {skipSelector: "!moves"}`:                       "DRAIN_SKIP_SELECTOR=!moves",
		`drain: {timeout: off}`:                                 "DRAIN_TIMEOUT=off",
		`drain: {onTimeout: abort}, maintenance: null`:          "DRAIN_ON_TIMEOUT=abort",
	} {
		cfg := loaded(t, base...)
		got, want := cfg.With(ruledBy(t, cfg, ruleWith(fields))), loaded(t, append(base, "NODEMARK_"+variable)...)
		got.Written, want.Written = nil, nil
		if !reflect.DeepEqual(got.Config, want) || got.Pool.Name != "" {
			t.Errorf("%s:\n got %+v\nwant %+v", fields, got, want)
		}
	}
}

const poolRules = `rules:
  - name: web
    maintenance: {maxNodes: 2, minServing: 1, groupLabel: zone, cooldown: 5m, action: cordon}
    drain: {timeout: 1h}
  - name: training
    maintenance: {maxNodes: 10%}
  - name: slow
    drain: {timeout: 12h}
`

func TestLaterRulesWinByKeyAndAPoolsLimitsComeFromOne(t *testing.T) {
	cfg := loaded(t, "NODEMARK_MAINTENANCE_MAX_NODES=7", "NODEMARK_MAINTENANCE_MIN_SERVING=3", "NODEMARK_MAINTENANCE_SETTLE=1m")
	ruled := ruledBy(t, cfg, poolRules)
	for name, p := range map[string]Policy{"the agent's": cfg.With(ruled), "the record's": Recorded(slices.Concat(cfg.Written, ruled))} {
		if diff := cmp.Diff(Pool{Name: "training", MaxNodes: Share{Percent: 10}, Cooldown: 5 * time.Minute}, p.Pool); diff != "" {
			t.Errorf("%s pool (-want +got):\n%s", name, diff)
		}
		if p.MaintenanceMaxNodes != (Share{Nodes: 7}) || p.MaintenanceMinServing != 3 || p.MaintenanceCooldown != 0 {
			t.Errorf("%s: a rule has changed the fleet's budget: %+v", name, p)
		}
		if p.MaintenanceAction != ActionCordon || p.DrainTimeout != 12*time.Hour || p.MaintenanceSettle != time.Minute || p.MaintenanceLead != 10*time.Minute {
			t.Errorf("%s: got %+v", name, p)
		}
	}
}

func TestWhatALaterReleaseRecordedIsLeftOut(t *testing.T) {
	p := Recorded([]facts.Setting{{Key: "maintenance.action", Value: "replace", Rule: "a"}, {Key: "drain.new", Value: "1"}, {Key: "drain.timeout", Value: "2h"}})
	if p.MaintenanceAction != ActionTaint || p.DrainTimeout != 2*time.Hour {
		t.Errorf("got %+v", p)
	}
}

func TestBadPoliciesAreRefused(t *testing.T) {
	cases := map[string]string{
		`maintenance: drain`:                                                    "rules[0].maintenance: must be a map",
		`maintenance: {maxnodes: 1}`:                                            "maintenance.maxnodes: no such field; the nearest is maxNodes",
		`drain: {maxNodes: 1}`:                                                  "drain.maxNodes: no such field",
		`maintenance: {maxNodes: 0%}`:                                           "from 1% to 100%",
		`maintenance: {maxNodes: -1}`:                                           `maintenance.maxNodes: "-1": not a number of nodes (accepted: `,
		`maintenance: {minServing: 10%}`:                                        `maintenance.minServing: "10%"`,
		`maintenance: {maxNodes: {a: 1}}`:                                       "maintenance.maxNodes: must be",
		`maintenance: {maxNodes: null}`:                                         "maintenance.maxNodes: ",
		`maintenance: {settle: 30}`:                                             `maintenance.settle: "30"`,
		`maintenance: {signals: [updatr]}`:                                      "the nearest is updater",
		`maintenance: {signals: [reboot-required]}`:                             "set maxNodes too",
		`maintenance: {cooldown: 5m}`:                                           "is a pool's, and no rule makes one",
		`maintenance: {groupLabel: zone}`:                                       "give it maxNodes or minServing",
		`drain: {waitSelector: "a in b"}`:                                       `drain.waitSelector: "a in b"`,
		`maintenance: {maxNodes: 1, groupLabel: nodemark.io/maintenance-state}`: "cannot split a pool",
		`maintenance: {pendingTaint: "nodemark.io/maintenance:NoSchedule"}`:     "follows maintenance",
		`maintenance: {pendingTaint: "b:NoSchedule"}, taints: {b: NoSchedule}`:  "under both taints and maintenance.pendingTaint",
		"drain: {skipSelector: " + strings.Repeat("a", 501) + "}":               "past the limit of 500 bytes",
		"labels: {a: b}}\n- {name: b c, maintenance: {maxNodes: 1}":             "becomes the value of a label",
	}
	for _, key := range globalKeys() {
		cases[strings.Replace(key, ".", ": {", 1)+": a}"] = key + ": holds for every node"
	}
	for fields, want := range cases {
		if err := loaded(t).ParseRules([]byte(ruleWith(fields))).Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: want %q, got: %v", fields, want, err)
		}
	}
}

func TestASettingIsNamedAsTheUserWroteIt(t *testing.T) {
	for naming, want := range map[string]string{"": "NODEMARK_DRAIN_ALLOW", "values": "drain.allow"} {
		cfg := loaded(t, "NODEMARK_SETTING_NAMES="+naming)
		p := cfg.With(ruledBy(t, cfg, poolRules))
		got := []string{p.NameOf(setting.DrainAllow), p.NameOf(setting.DrainTimeout)}
		if diff := cmp.Diff([]string{want, "drain.timeout of the rule slow"}, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", naming, diff)
		}
	}
}

// Policy.NameOf and the manual rely on it.
func TestARuleHasTheKeysOfTheChartsValues(t *testing.T) {
	for _, v := range Variables() {
		if value := setting.Values.Of(setting.Setting(v.Name)); v.RuleKey != "" && v.RuleKey != value {
			t.Errorf("%s is %s in a rule, and %s in the chart", v.Name, v.RuleKey, value)
		}
	}
}
