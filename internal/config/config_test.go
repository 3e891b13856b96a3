package config

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/marks"
)

func load(settings ...string) (Config, []string, error) {
	var environ []string
	for _, s := range settings {
		environ = append(environ, prefix+s)
	}
	return Load(environ, []string{"aws", "gcp"})
}

func mustLoad(t *testing.T, settings ...string) Config {
	t.Helper()
	cfg, warnings, err := load(settings...)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("%q: %v, %q", settings, err, warnings)
	}
	return cfg
}

func diff(want, got Config) string {
	return cmp.Diff(want, got, cmp.Comparer(func(a, b gate.Gate) bool { return a.Name == b.Name }), cmp.Transformer("String", Window.String),
		cmp.FilterPath(func(p cmp.Path) bool { return p.String() == "Written" }, cmp.Ignore()))
}

func TestDefaults(t *testing.T) {
	got := mustLoad(t, "READINESS_GATES=", "CLOUD=  ")
	if got.HTTPAddr != ":9757" || got.Cloud != "auto" || got.MaintenanceSettle != 30*time.Second || !got.MaintenanceExcludeLB ||
		got.MaintenanceTaint.ID != marks.Taint("nodemark.io/maintenance", corev1.TaintEffectNoSchedule) ||
		len(got.StartupTaints) != 2 || got.ReadinessGates[0].Name != "node-ready" || got.LogLevel != LogLevel(slog.LevelInfo) {
		t.Errorf("got %+v", got)
	}
}

func TestSpellingMakesNoDifference(t *testing.T) {
	for plain, sloppy := range map[string]string{
		"DRY_RUN=true":                       "DRY_RUN= YES ",
		"MAINTENANCE_EXCLUDE_LB=false":       "MAINTENANCE_EXCLUDE_LB=Off",
		"LOG_LEVEL=warn":                     "LOG_LEVEL=WARNING",
		"LOG_FORMAT=text":                    "LOG_FORMAT=Text",
		"CLOUD=aws":                          "CLOUD=AWS",
		"NVML_LIBRARY=off":                   "NVML_LIBRARY=OFF",
		"METADATA_URL=http://127.0.0.1:1":    "METADATA_URL=HTTP://127.0.0.1:1/",
		"LABELS=a=1,b=":                      "LABELS= a = 1 ,\n b= ,",
		"TAINTS=a=1:NoSchedule,a:NoExecute":  "TAINTS=a=1:noschedule, a=:NOEXECUTE,",
		"STARTUP_TAINTS=a,b":                 "STARTUP_TAINTS=a=true:NoSchedule , b, a:NoExecute",
		"READINESS_GATES=cloud,gpu":          "READINESS_GATES=Cloud, GPU,",
		"SKIP_LABELS=nodemark.io/zone":       "SKIP_LABELS=zone",
		"COMPAT=topology":                    "COMPAT=Topology,",
		"MAINTENANCE_ACTION=cordon":          "MAINTENANCE_ACTION=Cordon",
		"MAINTENANCE_SETTLE=0s":              "MAINTENANCE_SETTLE=off",
		"DETECT_INTERVAL=off":                "DETECT_INTERVAL=0s",
		"MAINTENANCE_TAINT=off":              "MAINTENANCE_TAINT=OFF,",
		"ADOPT=example.com/*,example.org/id": "ADOPT=example.com/* ,example.org/id",
	} {
		if d := diff(mustLoad(t, plain), mustLoad(t, sloppy)); d != "" {
			t.Errorf("%q against %q:\n%s", plain, sloppy, d)
		}
		if diff(mustLoad(t), mustLoad(t, plain)) == "" {
			t.Errorf("%q has no effect", plain)
		}
	}
}

func TestOffSwitchesADefaultOff(t *testing.T) {
	got := mustLoad(t, "HTTP_ADDR=off", "STARTUP_TAINTS=off", "READINESS_GATES=off", "MAINTENANCE_TAINT=off")
	if got.HTTPAddr != "" || got.StartupTaints != nil || got.ReadinessGates != nil || got.MaintenanceTaint.Key != "" {
		t.Errorf("got %+v", got)
	}
}

func TestEveryErrorIsListedWithItsValueAndWhatIsAccepted(t *testing.T) {
	reasons := map[string]string{
		"KUBE_API_QPS=NaN":                    "not a positive number",
		"KUBE_API_BURST=0":                    "not a positive whole number",
		"HTTP_ADDR=9757":                      "not an address with a port",
		"DRY_RUN=maybe":                       "true or false",
		"LOG_LEVEL=loud":                      "debug, info",
		"DETECT_INTERVAL=60":                  "with a unit",
		"NVML_TIMEOUT=0s":                     "not above 0",
		"NVML_LIBRARY=false":                  "auto, off or a path",
		"CLOUD=amazon":                        "aws, gcp",
		"METADATA_URL=http://127.0.0.1/v1":    "more than a scheme and a host",
		"LABELS=a,b=not valid,c=1,c=2":        `"a" has no '='; "not valid" is not a valid value`,
		"TAINTS=a=1":                          "does not end in :NoSchedule",
		"GPU_TAINT=a:NoSchedule,b:NoSchedule": "more than one",
		"SKIP_LABELS=zome":                    "the nearest is nodemark.io/zone",
		"ADOPT=*":                             "not a valid key",
		"COMPAT=everything":                   "topology",
		"READINESS_GATES=node_ready":          "node-ready",
		"MAINTENANCE_SETTLE=-1s":              "negative",
	}
	var settings []string
	for setting := range reasons {
		settings = append(settings, setting)
	}
	_, _, err := load(settings...)
	if err == nil {
		t.Fatal("no error")
	}
	lines := map[string]string{}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		name, _, _ := strings.Cut(line, "=")
		lines[name] = line
	}
	for setting, want := range reasons {
		name, value, _ := strings.Cut(prefix+setting, "=")
		if line := lines[name]; !strings.Contains(line, `"`+value+`"`) || !strings.Contains(line, want) || !strings.Contains(line, "accepted: ") {
			t.Errorf("%s: got %q, want %q in it", setting, line, want)
		}
	}
}

func TestContradictionsAreRefused(t *testing.T) {
	for want, settings := range map[string][]string{
		"which NODEMARK_STARTUP_TAINTS removes":            {"TAINTS=nodemark.io/not-ready:NoExecute"},
		"NODEMARK_TAINTS and NODEMARK_GPU_TAINT both set":  {"TAINTS=gpu=a:NoSchedule", "GPU_TAINT=gpu=b:NoSchedule"},
		"which follows maintenance":                        {"LABELS=" + marks.Exclusion + "=true"},
		"cannot pass on a GPU node with NODEMARK_NVML_LIB": {"READINESS_GATES=gpu", "NVML_LIBRARY=off"},
	} {
		if _, _, err := load(settings...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q in it", settings, err, want)
		}
	}
}

func TestAnUnknownVariableNamesTheNearest(t *testing.T) {
	_, got, err := load("LABLES=a=1", "NODE_NAME=n1", "SERVICE_HOST=10.0.0.1", "PORT_9757_TCP=tcp://10.0.0.1:9757")
	want := []string{
		"NODEMARK_LABLES is not a setting and is ignored; the nearest is NODEMARK_LABELS",
		"NODEMARK_NODE_NAME is not a setting and is ignored; the nearest is NODE_NAME",
	}
	if d := cmp.Diff(want, got); d != "" || err != nil {
		t.Errorf("%v\n%s", err, d)
	}
}
