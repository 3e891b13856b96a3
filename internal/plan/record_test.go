package plan

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/cleanup"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

func TestALostRecordMakesNoPassingMarkPermanent(t *testing.T) {
	w := newWorld(t)
	w.facts.Signals = facts.Of(facts.HostSignals{RebootRequired: notice(facts.Notice{}), Shutdown: noNotice()})
	w.step()
	delete(w.node.Annotations, marks.Owned)
	w.step()
	w.facts.Machine = plainMachine()
	if w.step(); w.node.Labels[marks.ServicingSignal] != "" {
		t.Errorf("labels: %v", w.node.Labels)
	}
}

func TestADamagedRecordEndsNoSignalOrFaultThatIsUnknown(t *testing.T) {
	w := newWorld(t, "GPU_FAULT_TAINT=nodemark.io/gpu-fault:NoSchedule")
	w.announce(notice(facts.Notice{}), noNotice())
	w.facts.GPUs = facts.Of([]facts.GPU{{Address: "1", Vendor: facts.NVIDIA, Type: "t4"}})
	w.facts.NVML = facts.Of(facts.NVML{Devices: []facts.Device{{Fault: "it is lost"}}})
	w.step()

	w.facts.Machine = facts.Unreachable(errors.New("broken"))
	w.annotate(marks.Owned, "damaged")
	if p := w.wantState(state.Settling); len(p.Changes) > 0 {
		t.Errorf("changes: %v", p.Changes)
	}
}

func TestAMaintenanceEndedByHandAfterCleanupIsForgotten(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_ACTION=cordon")
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()
	cleaned, err := cleanup.Make(w.cfg, w.node, cleanup.Options{}, w.now)
	if err != nil || cleaned.Release == "" {
		t.Fatalf("got %+v, %v", cleaned, err)
	}
	w.node = cleaned.Node

	// As the printed command does; but then someone cordons and excludes the node for reasons of their own.
	delete(w.node.Annotations, marks.MaintenanceRequest)
	w.put(marks.Label(marks.MaintenanceState), nil)
	w.put(w.cfg.MaintenanceTaint.ID, nil)
	if p := w.wantState(""); !w.node.Spec.Unschedulable || !marks.IsExcluded(w.node) {
		t.Errorf("a new agent makes the changes %v", p.Changes)
	}
}

func TestCleanupForgetsSinceWhenTheGatesWereClosed(t *testing.T) {
	w := newWorld(t)
	w.report("Ready", "False")
	w.put(notReady(), new(""))
	w.step()
	cleaned, err := cleanup.Make(w.cfg, w.node, cleanup.Options{}, w.now)
	if err != nil {
		t.Fatal(err)
	}
	w.node = cleaned.Node
	if was, is := w.node.Annotations[marks.Owned], w.plan().Node.Annotations[marks.Owned]; is != was {
		t.Errorf("a new agent changes the record from %s to %s", was, is)
	}
}

func TestARecordThatOwnsNothingIsNotTakenForLost(t *testing.T) {
	w := newWorld(t, "SKIP_LABELS=cpu.*,memory.gib")
	w.put(marks.Label(marks.CapacityType), new("spot"))
	w.step()
	w.wantQuiet()
}

func TestNoStageDropsWhatItRemembersWhileNothingIsKnown(t *testing.T) {
	const record = `{"blockers":[{"kind":"gate","object":"cloud"}],"closed":{"nodemark.io/not-ready":"2027-03-04T08:00:00Z"},` +
		`"findings":[{"check":"gpu","reason":"unhealthy"},{"check":"later","reason":"down"}],"gpus":["a"],` +
		`"gpuFault":"GPU at an unknown address is unhealthy: ",` +
		`"maintenance":{"action":"drain","blockers":[{"kind":"pods","pods":[{"hold":"overdue"}]}],"causes":["preemption"],"drainSince":"2027-03-04T08:00:00Z","since":"2027-03-04T08:00:00Z","state":"draining"},` +
		`"notices":{"cloud-maintenance:e":"b"},"nvmlAccepted":1,"nvmlCount":1,` +
		`"history":[{"began":"2027-03-04T08:00:00Z","causes":[{"key":"preemption"}],"reached":"draining"}],"policyRead":true,` +
		`"policy":[{"key":"maintenance.signals","value":"preemption:drain"},{"key":"drain.timeout","rule":"r","value":"2h"}],"readyInBoot":"b","rulesRead":true,"version":1,"withheld":{"label x":"rules:r"}}`
	w := newWorld(t, "RULES_FILE=rules.yaml", "READINESS_GATES=cloud", "MAINTENANCE_SIGNALS=preemption:drain", "MAINTENANCE_EXCLUDE_LB=false")
	w.annotate(marks.Owned, record)
	w.put(notReady(), new(""))
	w.report(marks.ConditionReady, corev1.ConditionFalse)
	w.facts = facts.Facts{}

	want := state.Of(w.node).Record.Stages
	want.Maintenance.Cordoned = true
	got := state.Of(w.plan().Node).Record.Stages
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(state.Maintenance{}, state.Cause{}, state.Finding{})); diff != "" || len(got.Findings) != 2 {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestFindingsAndBlockersKeepTheirStart(t *testing.T) {
	w := twoA100s(t, "READINESS_GATES=gpu")
	start := w.now
	w.nvmlSees(faultyA100(1, "ECC"), a100(2))
	w.step()
	w.now, w.facts.BootID = start.Add(time.Hour), facts.Of("boot-2")
	w.nvmlSees(faultyA100(1, "ECC"), faultyA100(2, "rows"))
	w.step()
	r := state.Of(w.node).Record
	if len(r.Findings) != 2 || len(r.Blockers) != 1 || !r.Blockers[0].Since.Equal(start) ||
		!r.Findings[0].Since.Equal(start) || r.Findings[0].BootID != "boot-1" || !r.Findings[1].Since.Equal(w.now) {
		t.Errorf("the record is %s", w.node.Annotations[marks.Owned])
	}
}

func TestCleanupForgetsWhatAMaintenanceWaitedFor(t *testing.T) {
	w := newWorld(t)
	w.annotate(marks.MaintenanceRequest, "true")
	w.wantState(state.Settling)
	cleaned, err := cleanup.Make(w.cfg, w.node, cleanup.Options{}, w.now)
	if err != nil {
		t.Fatal(err)
	}
	if m := state.Of(cleaned.Node).Record.Maintenance; m.Phase != state.Settling || len(m.Blockers) > 0 {
		t.Errorf("cleanup leaves %+v", m)
	}
}
