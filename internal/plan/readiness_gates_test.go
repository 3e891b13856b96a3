package plan

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

const (
	fileGate     = "file:/run/up"
	registryGate = "daemonset:infra/registry"
)

type probeResults = map[string]facts.Fact[facts.Probe]

func (w *world) fileSays(why string) {
	w.facts.Probes = probeResults{fileGate: facts.Of(facts.Probe{Why: why})}
}

// wantReadiness takes a step, checks the taint and the condition's reason, and that one step was enough.
func (w *world) wantReadiness(tainted bool, reason string) Plan {
	w.t.Helper()
	p := w.step()
	if c := marks.Condition(w.node, marks.ConditionReady); tainted != (notReady().On(w.node) != nil) || c.Reason != reason {
		w.t.Fatalf("want tainted=%t and %s; got %v and %s: %s", tainted, reason, w.node.Spec.Taints, c.Reason, c.Message)
	}
	w.wantQuiet()
	return p
}

// wantQuietRestart checks that nothing is written while the facts come in again.
func (w *world) wantQuietRestart() {
	w.t.Helper()
	known := w.facts
	w.facts = facts.Facts{}
	w.wantQuiet()
	w.facts.Machine, w.facts.Rules = known.Machine, known.Rules
	w.wantQuiet()
	w.facts = known
	w.wantQuiet()
}

func readyInContinuousMode(t *testing.T, gates string) *world {
	t.Helper()
	w := newWorld(t, "READINESS_MODE=continuous", "READINESS_GATES="+gates)
	w.fileSays("")
	w.wantReadiness(false, state.ReasonReady)
	return w
}

func TestTheStartupModeProbesOnlyUntilTheNodeIsReady(t *testing.T) {
	w := newWorld(t, "READINESS_GATES="+fileGate)
	w.put(notReady(), new(""))
	if p := w.wantReadiness(true, state.ReasonDetecting); len(p.Wants.Probes) != 1 {
		t.Fatalf("probes: %v", p.Wants.Probes)
	}
	w.fileSays("")
	w.wantReadiness(false, state.ReasonReady)
	w.facts.Probes = nil
	if p := w.wantReadiness(false, state.ReasonReady); len(p.Wants.Probes) > 0 {
		t.Fatalf("probes: %v", p.Wants.Probes)
	}

	// A taint that comes back has its gates tested again before anything is said.
	w.put(notReady(), new(""))
	if p := w.wantReadiness(true, state.ReasonReady); len(p.Wants.Probes) != 1 {
		t.Fatalf("probes: %v", p.Wants.Probes)
	}
	w.fileSays("missing")
	w.wantReadiness(true, state.ReasonGateClosed)
}

func TestANodeGetsNoGraceAtFirstSight(t *testing.T) {
	w := newWorld(t, "READINESS_MODE=continuous", "READINESS_GATES="+fileGate)
	w.wantReadiness(false, state.ReasonDetecting)
	w.fileSays("missing")
	if p := w.wantReadiness(true, state.ReasonGateClosed); !slices.Contains(reasons(p.Events), "StartupTaintAdded") || len(w.node.Spec.Taints) != 1 {
		t.Errorf("events %v, taints %v", p.Events, w.node.Spec.Taints)
	}
}

func TestTheTaintReturnsAfterTheGraceWhichOutlivesARestart(t *testing.T) {
	w := readyInContinuousMode(t, fileGate)
	w.wantQuietRestart()

	w.fileSays("missing")
	w.wantReadiness(false, state.ReasonGateClosed)
	w.now = w.now.Add(9 * time.Second)
	w.fileSays("")
	w.wantReadiness(false, state.ReasonReady)

	w.fileSays("missing")
	due := w.now.Add(10 * time.Second)
	w.wantReadiness(false, state.ReasonGateClosed)
	w.now = w.now.Add(9 * time.Second)
	w.wantQuietRestart()
	if w.now = w.plan().WakeAt; !w.now.Equal(due) {
		t.Fatalf("wakes at %s, want %s", w.now, due)
	}
	w.wantReadiness(true, state.ReasonGateClosed)
	w.wantQuietRestart()

	w.put(notReady(), nil)
	w.wantReadiness(true, state.ReasonGateClosed)
	w.fileSays("")
	if w.wantReadiness(false, state.ReasonReady); strings.Contains(w.node.Annotations[marks.Owned], "not-ready") {
		t.Errorf("the record still has the taint: %s", w.node.Annotations[marks.Owned])
	}
}

func TestAGateThatDoesNotAnswerDoesNotUseUpTheGraceOfAnother(t *testing.T) {
	w := readyInContinuousMode(t, "cloud,"+fileGate)
	w.facts.Instance = facts.Fail[facts.Instance](errors.New("down"))
	w.wantReadiness(false, state.ReasonReady)
	for range 2 {
		w.fileSays("missing")
		w.wantReadiness(false, state.ReasonGateClosed)
		w.fileSays("")
		w.now = w.now.Add(time.Hour)
		w.wantReadiness(false, state.ReasonGateClosed)
	}
}

func TestAnOutageAddsNoTaintAndLiftsNoneButIsNamedInTheEnd(t *testing.T) {
	w := newWorld(t, "READINESS_MODE=continuous", "READINESS_GATES="+registryGate)
	w.facts.Probes = probeResults{registryGate: facts.Fail[facts.Probe](errors.New("outage"))}
	w.wantReadiness(false, state.ReasonDetecting)
	w.put(notReady(), new(""))
	if w.now = w.wantReadiness(true, state.ReasonDetecting).WakeAt; w.now.IsZero() {
		t.Fatal("no time is set for the warning")
	}
	if p := w.wantReadiness(true, state.ReasonDetecting); len(p.Problems) != 1 || p.Problems[0].Reason != "NotReadyForLong" || !strings.Contains(p.Problems[0].Message, "outage") {
		t.Errorf("problems: %v", p.Problems)
	}
}

func TestATaintThatWasAddedGoesWithItsRuleButNotWithABrokenFile(t *testing.T) {
	w := newWorld(t, "READINESS_MODE=continuous", "RULES_FILE=/rules.yaml", "STARTUP_TAINTS=off")
	theirs := marks.Taint("example.com/registered", corev1.TaintEffectNoSchedule)
	w.put(theirs, new(""))
	w.facts.Rules = facts.Of([]facts.Rule{{Name: "r", StartupTaints: map[string][]string{notReady().Key: {fileGate}, theirs.Key: {fileGate}}}})
	w.fileSays("missing")
	w.wantReadiness(true, state.ReasonGateClosed)
	w.wantQuietRestart()

	w.facts.Rules = facts.Fail[[]facts.Rule](errors.New("broken"))
	w.wantReadiness(true, state.ReasonTaintRemains)
	w.facts.Rules = facts.Of([]facts.Rule{})
	if w.wantReadiness(false, state.ReasonReady); theirs.On(w.node) == nil {
		t.Error("a taint that another writer set went with the rule")
	}
}

func TestADaemonSetIsJudgedByTheLabelsThatAreToCome(t *testing.T) {
	noDriver := func(w *world) {
		w.facts.GPUs = facts.Of([]facts.GPU{{Address: "1", Vendor: facts.NVIDIA}})
		w.facts.NVML = facts.Fail[facts.NVML](errors.New("no driver"))
	}
	for name, tc := range map[string]struct {
		key, value string
		prepare    func(*world)
		reason     string
	}{
		"detected in this pass": {marks.CPUCount, "4", func(*world) {}, state.ReasonGateClosed},
		"set by a setting":      {"pool", "a", func(*world) {}, state.ReasonGateClosed},
		"waits for a driver":    {marks.GPUFamily, "hopper", noDriver, state.ReasonGateClosed},
		"never to come":         {marks.GPUFamily, "hopper", func(*world) {}, state.ReasonReady},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "READINESS_GATES="+registryGate, "LABELS=pool=a")
			w.put(notReady(), new(""))
			tc.prepare(w)
			template := corev1.PodSpec{NodeSelector: map[string]string{tc.key: tc.value}, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}
			w.facts.Probes = probeResults{registryGate: facts.Of(facts.Probe{DaemonSet: &facts.DaemonSet{Template: template}})}
			w.wantReadiness(tc.reason != state.ReasonReady, tc.reason)
		})
	}
}

func TestOurOwnMaintenanceTaintExcusesNoDaemonSet(t *testing.T) {
	w := newWorld(t, "READINESS_GATES="+registryGate, "MAINTENANCE_TAINT=example.com/away:NoSchedule")
	w.facts.Probes = probeResults{registryGate: facts.Of(facts.Probe{DaemonSet: &facts.DaemonSet{}})}
	w.annotate(marks.MaintenanceRequest, "true")
	w.wantState(state.Settling)
	w.annotate(marks.MaintenanceRequest, "false")
	w.wantState(state.Recovering)
}

func TestTheGateGPUAcceptsTheCountThatAPersonHas(t *testing.T) {
	w := newWorld(t, "READINESS_GATES=gpu")
	w.facts.GPUs = facts.Of([]facts.GPU{{Address: "1", Vendor: facts.NVIDIA}, {Address: "2", Vendor: facts.NVIDIA}})
	w.facts.NVML = facts.Of(facts.NVML{Devices: []facts.Device{device("1", "T4")}})
	w.wantReadiness(false, state.ReasonGateClosed)
	w.annotate(marks.AcceptGPUCount, "1")
	w.wantReadiness(false, state.ReasonReady)
}

func TestAVerdictDoesNotOutliveItsBoot(t *testing.T) {
	for name, w := range map[string]*world{
		"a gate of the settings": newWorld(t, "READINESS_GATES="+fileGate),
		"a gate of a rule":       ruledWorld(t, nil, "name: r, startupTaints: {example.com/up: ['"+fileGate+"']}"),
	} {
		w.fileSays("")
		w.wantReadiness(false, state.ReasonReady)
		w.facts.Probes, w.facts.BootID = nil, facts.Of("boot-2")
		if probes := w.wantReadiness(false, state.ReasonGateClosed).Wants.Probes; len(probes) != 1 {
			t.Errorf("%s: after the reboot it probes %v", name, probes)
		}
		w.fileSays("it is missing")
		w.wantReadiness(false, state.ReasonGateClosed)
		w.fileSays("")
		w.wantReadiness(false, state.ReasonReady)
		if probes := w.plan().Wants.Probes; len(probes) > 0 {
			t.Errorf("%s: once ready it probes %v", name, probes)
		}
	}
}

func TestANewNodeStaysClosedUntilItsRulesHaveBeenRead(t *testing.T) {
	w := ruledWorld(t, nil)
	broken := facts.Fail[[]facts.Rule](errors.New("line 3: unknown field taint"))
	w.facts.Rules = broken
	w.put(notReady(), new(""))
	w.wantReadiness(true, state.ReasonGateClosed)
	if got := marks.Condition(w.node, marks.ConditionReady).Message; !strings.Contains(got, "line 3") {
		t.Errorf("the condition says %q", got)
	}
	w.setRules("name: pool, taints: {pool: NoSchedule}")
	w.wantReadiness(false, state.ReasonReady)

	// From then on the record stands in for them.
	w.facts.Rules = broken
	w.put(notReady(), new(""))
	w.wantReadiness(false, state.ReasonReady)
}
