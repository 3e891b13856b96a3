package plan

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

func notReady() marks.ID {
	return marks.Taint("nodemark.io/not-ready", corev1.TaintEffectNoSchedule)
}

func TestTheFirstWriteWaitsBrieflyForTheSources(t *testing.T) {
	w := newWorld(t)
	w.put(notReady(), new(""))
	w.facts.Started, w.facts.Instance = w.now, facts.Fact[facts.Instance]{}
	w.wantQuiet()

	w.now = w.plan().WakeAt
	if w.step(); w.node.Labels[marks.CPUCount] != "4" || notReady().On(w.node) == nil {
		t.Errorf("after the wait: labels %v, taints %v", w.node.Labels, w.node.Spec.Taints)
	}
	w.facts.Instance = facts.Of(facts.Instance{Zone: facts.Of("a")})
	if p := w.step(); len(p.Changes) != 2 || w.node.Labels[marks.Zone] != "a" || notReady().On(w.node) != nil {
		t.Errorf("after the last source: %v", p.Changes)
	}
}

func TestMaintenanceWaitsForNoSource(t *testing.T) {
	w := newWorld(t, "READINESS_GATES=cloud,gpu")
	w.facts = facts.Facts{Started: w.now}
	w.annotate(marks.MaintenanceRequest, "true")
	w.wantState(state.Settling)
}

func TestARestartWritesNothingInAnyState(t *testing.T) {
	for name, prepare := range map[string]func(*world){
		"ready":          func(*world) {},
		"blocked":        func(w *world) { w.put(notReady(), new("")); w.report(corev1.NodeReady, corev1.ConditionFalse) },
		"in maintenance": func(w *world) { w.annotate(marks.MaintenanceRequest, "true") },
		"recovering": func(w *world) {
			w.annotate(marks.MaintenanceRequest, "true")
			w.step()
			w.annotate(marks.MaintenanceRequest, "false")
			w.report(corev1.NodeReady, corev1.ConditionFalse)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "READINESS_GATES=node-ready,cloud,gpu")
			prepare(w)
			w.step()
			w.facts.Machine = facts.Machine{}
			w.wantQuiet()
		})
	}
}

func TestTheGateGPU(t *testing.T) {
	two := []facts.GPU{{Address: "1", Vendor: facts.NVIDIA}, {Address: "2", Vendor: facts.NVIDIA}}
	lost := device("2", "T4")
	lost.Fault = "it is lost"
	sees := func(devices ...facts.Device) facts.Fact[facts.NVML] { return facts.Of(facts.NVML{Devices: devices}) }
	for _, tc := range []struct {
		gpus []facts.GPU
		nvml facts.Fact[facts.NVML]
		want string
	}{
		{two, sees(device("1", "T4"), device("2", "T4")), "every gate passes"},
		{[]facts.GPU{{Vendor: "amd"}, {Vendor: facts.NVIDIA, Passthrough: true}}, facts.None[facts.NVML](), "every gate passes"},
		{two, facts.Fail[facts.NVML](errors.New("no driver")), "no driver"},
		{two, sees(device("1", "T4")), "GPU 2 is gone from the driver's list"},
		{two, sees(device("1", "T4"), lost), "GPU 2 is unhealthy: it is lost"},
		{two, sees(device("1", "T4"), facts.Device{Product: facts.Fail[string](errors.New("timed out"))}), "timed out"},
	} {
		w := newWorld(t, "READINESS_GATES=gpu")
		w.facts.GPUs, w.facts.NVML = facts.Of(tc.gpus), tc.nvml
		w.step()
		if got := marks.Condition(w.node, marks.ConditionReady).Message; !strings.Contains(got, tc.want) {
			t.Errorf("got %q, want %q in it", got, tc.want)
		}
	}
}
