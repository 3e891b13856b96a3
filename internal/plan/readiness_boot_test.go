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

func TestTheBootModeTaintsOnlyFromARebootUntilTheGatesPass(t *testing.T) {
	w := newWorld(t, "READINESS_MODE=boot", "READINESS_GATES="+fileGate)
	w.fileSays("missing")
	w.wantReadiness(false, state.ReasonGateClosed)
	w.fileSays("")
	w.wantReadiness(false, state.ReasonReady)

	for _, boot := range []string{"boot-2", "boot-3"} {
		w.facts.Probes = nil
		if probes := w.plan().Wants.Probes; len(probes) > 0 {
			t.Errorf("once ready it probes %v", probes)
		}
		w.wantQuietRestart()

		w.facts.BootID = facts.Of(boot)
		if p := w.wantReadiness(true, state.ReasonGateClosed); !slices.Contains(reasons(p.Events), "StartupTaintAdded") || len(p.Wants.Probes) != 1 || len(w.node.Spec.Taints) != 1 {
			t.Errorf("events %v, probes %v, taints %v", p.Events, p.Wants.Probes, w.node.Spec.Taints)
		}
		w.fileSays("missing")
		w.wantReadiness(true, state.ReasonGateClosed)
		w.wantQuietRestart()
		w.put(notReady(), nil)
		w.wantReadiness(true, state.ReasonGateClosed)
		w.fileSays("")
		w.wantReadiness(false, state.ReasonReady)
	}

	w.fileSays("missing")
	w.wantReadiness(false, state.ReasonGateClosed)
	w.now = w.now.Add(time.Hour)
	w.wantReadiness(false, state.ReasonGateClosed)
}

func TestTheBootModeDoesNotTrustAStatusFromBeforeTheReboot(t *testing.T) {
	w := newWorld(t, "READINESS_MODE=boot")
	w.node.Status.NodeInfo.BootID = "boot-1"
	w.wantReadiness(false, state.ReasonReady)
	w.facts.BootID = facts.Of("boot-2")
	w.wantReadiness(true, state.ReasonGateClosed)
	w.node.Status.NodeInfo.BootID = "boot-2"
	w.wantReadiness(false, state.ReasonReady)

	// Gates that pass already need no taint.
	w.facts.BootID, w.node.Status.NodeInfo.BootID = facts.Of("boot-3"), "boot-3"
	w.wantReadiness(false, state.ReasonReady)
}

func TestTheBootModePutsBackARulesTaintUntilItsOwnGatesPass(t *testing.T) {
	w := ruledWorld(t, []string{"READINESS_MODE=boot"}, "name: r, startupTaints: {example.com/up: ['"+fileGate+"']}")
	w.fileSays("")
	w.wantReadiness(false, state.ReasonReady)
	w.facts.Probes, w.facts.BootID = nil, facts.Of("boot-2")
	if w.wantReadiness(false, state.ReasonGateClosed); !marks.HasTaint(w.node, "example.com/up") {
		t.Fatalf("after the reboot: %v", w.node.Spec.Taints)
	}
	w.fileSays("")
	if w.wantReadiness(false, state.ReasonReady); len(w.node.Spec.Taints) > 0 {
		t.Errorf("once it is ready: %v", w.node.Spec.Taints)
	}
}

func TestAPrometheusThatIsDownHoldsANewNodeButTaintsNoneThatWasReady(t *testing.T) {
	const query = "promql:http://prometheus#query=ALERTS"
	down := probeResults{query: facts.Fail[facts.Probe](errors.New("connection refused"))}
	w := newWorld(t, "READINESS_MODE=continuous", "READINESS_GRACE=off", "READINESS_GATES="+query)
	w.facts.Probes = down
	w.wantReadiness(true, state.ReasonGateClosed)
	if got := marks.Condition(w.node, marks.ConditionReady).Message; !strings.Contains(got, "connection refused") {
		t.Errorf("the condition says %q", got)
	}
	w.facts.Probes = probeResults{query: facts.Of(facts.Probe{})}
	w.wantReadiness(false, state.ReasonReady)
	w.facts.Probes = down
	w.wantReadiness(false, state.ReasonReady)
}

func TestTheGateHealthyFollowsTheFindings(t *testing.T) {
	w := newWorld(t, "READINESS_GATES=healthy")
	w.put(notReady(), new(""))
	w.facts.GPUs = facts.Of([]facts.GPU{{Address: "1", Vendor: facts.NVIDIA}, {Address: "2", Vendor: facts.NVIDIA}})
	w.facts.NVML = facts.Of(facts.NVML{Devices: []facts.Device{device("1", "T4")}})
	w.wantReadiness(true, state.ReasonGateClosed)
	w.facts.NVML = facts.Of(facts.NVML{Devices: []facts.Device{device("1", "T4"), device("2", "T4")}})
	w.wantReadiness(false, state.ReasonReady)
}

func TestAConditionIsASignalAndUnknownIsNotAbsent(t *testing.T) {
	w := newWorld(t, "SERVICING_CONDITIONS=deadlock=KernelDeadlock,disk=DiskOK=False", "MAINTENANCE_SIGNALS=disk")
	want := func(phase state.Phase, signal string) {
		t.Helper()
		if w.wantState(phase); w.node.Labels[marks.ServicingSignal] != signal {
			t.Fatalf("the signal is %q, want %q", w.node.Labels[marks.ServicingSignal], signal)
		}
	}
	want("", "")
	w.report("DiskOK", corev1.ConditionUnknown)
	want("", "")
	w.report("KernelDeadlock", corev1.ConditionTrue)
	want("", "deadlock")
	w.report("KernelDeadlock", corev1.ConditionFalse)
	w.report("DiskOK", corev1.ConditionFalse)
	want(state.Pending, "disk")
	w.grant()
	want(state.Settling, "disk")
	w.report("DiskOK", corev1.ConditionUnknown)
	want(state.Settling, "disk")
	w.report("DiskOK", corev1.ConditionTrue)
	want("", "")
}
