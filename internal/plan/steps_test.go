package plan

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

const kubernikus = "kubernikus.cloud.sap/updateTimestamp"

// refuse has the API server turn down one change, until w.facts.Refusals is cleared.
func (w *world) refuse(id marks.ID, to *string) {
	w.facts.Refusals = map[string]facts.Refusal{id.String(): {Streak: facts.Streak{To: to, Count: 1, Last: w.now}, Message: "no"}}
}

func (w *world) wantMarks(tainted, cordoned bool) {
	w.t.Helper()
	if tainted != (w.cfg.MaintenanceTaint.On(w.node) != nil) || cordoned != w.node.Spec.Unschedulable {
		w.t.Fatalf("want tainted=%t and cordoned=%t, got %+v", tainted, cordoned, w.node.Spec)
	}
}

func TestAStateWaitsForEachOfItsMarks(t *testing.T) {
	taint := marks.Taint("nodemark.io/maintenance", corev1.TaintEffectNoSchedule)
	for id, value := range map[marks.ID]string{taint: "", marks.Cordon(): "true", marks.Label(marks.Exclusion): "true"} {
		for _, end := range []string{"false", "never"} {
			w := newWorld(t, "MAINTENANCE_ACTION=drain", "MAINTENANCE_SETTLE=off", "MAINTENANCE_MAX_NODES=1")
			w.refuse(id, &value)
			w.annotate(marks.MaintenanceRequest, "true")
			w.answer(0, 0)
			if w.wantState(state.Settling).Wants.Drain != nil {
				t.Errorf("without the %s the node is drained", id)
			}
			w.wantMessage("the " + id.String() + ", which could not be set")
			w.facts.Refusals = nil
			w.wantState(state.Draining)

			w.refuse(id, nil)
			w.annotate(marks.MaintenanceRequest, end)
			if w.wantState(state.Recovering).Wants.Release != nil {
				t.Errorf("with the %s still on, the slot is freed", id)
			}
			w.wantMessage("the removal of the " + id.String())
			w.wantQuiet()
			if w.facts.Refusals = nil; w.wantState("").Wants.Release == nil {
				t.Error("the slot is kept")
			}
		}
	}
}

func TestANodeThatIsOpenToNewPodsIsNotDrained(t *testing.T) {
	for taint, open := range map[string]bool{"soft:PreferNoSchedule": true, "off": true, "hard:NoSchedule": false} {
		w := newWorld(t, "MAINTENANCE_ACTION=drain", "MAINTENANCE_SETTLE=off", "MAINTENANCE_TAINT="+taint)
		w.annotate(marks.MaintenanceRequest, "true")
		w.wantState(state.Draining)
		w.put(marks.Cordon(), nil)
		if p := w.wantState(state.Draining); (p.Wants.Drain == nil) != open || (len(p.Problems) > 0) != open {
			t.Errorf("%s: wants %+v, problems %v", taint, p.Wants.Drain, p.Problems)
		}
		w.put(marks.Cordon(), new("true"))
		if w.wantState(state.Draining).Wants.Drain == nil {
			t.Errorf("%s: the drain does not go on after a new cordon", taint)
		}
	}
}

func TestThereIsNoTaintWhileOnlyAnUpdaterOrACordonHoldsTheNode(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SIGNALS=default,cordon")
	w.annotate(kubernikus, "now")
	w.put(marks.Cordon(), new("true"))
	w.grant()
	w.wantMarks(false, true)
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()
	w.wantMarks(true, true)
	w.annotate(marks.MaintenanceRequest, "false")
	w.wantState(state.Settling)
	w.wantMarks(false, true)
}

func TestARecoveringNodeIsCordonedUntilItsGatesPass(t *testing.T) {
	nothing := func(*world) {}
	for name, tc := range map[string]struct {
		action   string
		meantime func(*world)
		tested   bool
		cordoned bool
	}{
		"a cordon stays":                    {"cordon", nothing, false, true},
		"one is added for a closed gate":    {"taint", nothing, true, true},
		"but not for one that is not known": {"taint", nothing, false, false},
		"nor after an uncordon":             {"cordon", func(w *world) { w.put(marks.Cordon(), nil) }, true, false},
		"nor after another's cordon": {"taint", func(w *world) {
			w.put(marks.Cordon(), new("true"))
			w.step()
			w.put(marks.Cordon(), nil)
		}, true, false},
		"nor after an updater": {"taint", func(w *world) {
			w.annotate(kubernikus, "now")
			w.step()
			delete(w.node.Annotations, kubernikus)
		}, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "READINESS_GATES="+fileGate, "MAINTENANCE_ACTION="+tc.action)
			w.annotate(marks.MaintenanceRequest, "true")
			w.step()
			tc.meantime(w)
			if w.annotate(marks.MaintenanceRequest, "false"); tc.tested {
				w.fileSays("it is missing")
			}
			w.wantState(state.Recovering)
			w.wantMarks(false, tc.cordoned)
			w.wantQuiet()

			if w.put(marks.Cordon(), nil); tc.cordoned {
				w.fileSays("it is missing")
				w.step()
				w.wantState(state.Recovering)
				w.wantMarks(false, false)
			}
			w.fileSays("")
			w.wantState("")
		})
	}
}

func TestTheReturnWaitsForTheGatesOfTheRules(t *testing.T) {
	const rule = "name: r, startupTaints: {example.com/up: ['" + fileGate + "']}"
	w := ruledWorld(t, nil, rule)
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()
	w.annotate(marks.MaintenanceRequest, "false")
	if probes := w.wantState(state.Recovering).Wants.Probes; len(probes) != 1 {
		t.Errorf("it probes %v", probes)
	}
	w.fileSays("it is missing")
	w.wantState(state.Recovering)
	w.wantMessage("gate " + fileGate + " (it is missing)")

	w.facts.Rules = facts.Fail[[]facts.Rule](errors.New("a typo"))
	w.wantState(state.Recovering)
	w.wantMessage("a typo")
	w.setRules(rule)
	w.fileSays("")
	w.wantState("")
	w.wantMarks(false, false)
}

func TestANodeWithoutANetworkDoesNotReturn(t *testing.T) {
	w := newWorld(t)
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()
	w.annotate(marks.MaintenanceRequest, "false")
	w.report(corev1.NodeNetworkUnavailable, corev1.ConditionTrue)
	w.wantState(state.Recovering)
	w.report(corev1.NodeNetworkUnavailable, corev1.ConditionFalse)
	w.wantState("")
}

func TestACordonIsStillOursAfterTheRecordIsLost(t *testing.T) {
	for name, tc := range map[string]struct {
		action string
		theirs bool
	}{"ours": {"cordon", false}, "there before": {"cordon", true}, "beside a taint": {"taint", true}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "MAINTENANCE_SIGNALS=default,cordon", "MAINTENANCE_ACTION="+tc.action)
			if tc.theirs {
				w.put(marks.Cordon(), new("true"))
			}
			w.annotate(marks.MaintenanceRequest, "true")
			w.step()
			delete(w.node.Annotations, marks.Owned)
			w.wantState(state.Settling)
			w.annotate(marks.MaintenanceRequest, "false")
			if w.step(); w.node.Spec.Unschedulable != tc.theirs || state.Of(w.node).IsOut() != tc.theirs {
				t.Errorf("got %+v and %v", w.node.Spec, w.node.Labels)
			}
		})
	}
}

func TestALostRecordLetsNoWaitingDrainIn(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SIGNALS=reboot-required:drain", "MAINTENANCE_MAX_NODES=1", "MAINTENANCE_SETTLE=off")
	w.annotate(marks.MaintenanceRequest, "force")
	w.requireReboot()
	w.wantState(state.Excluded)
	delete(w.node.Annotations, marks.Owned)
	w.wantState(state.Excluded)
}

func TestALostRecordLetsNoDrainInWhileTheNodeSettlesForAnotherCause(t *testing.T) {
	for _, action := range []string{"taint", "cordon"} {
		w := newWorld(t, "MAINTENANCE_SIGNALS=reboot-required:drain", "MAINTENANCE_MAX_NODES=1", "MAINTENANCE_WINDOW=22:00-23:00")
		w.annotate(marks.MaintenanceRequest, "force")
		w.annotate(marks.MaintenanceAction, action)
		w.requireReboot()
		w.wantState(state.Settling)
		delete(w.node.Annotations, marks.Owned)
		w.step()
		w.now = w.now.Add(10 * time.Minute)
		w.wantState(state.Excluded)
	}
}

func TestALostRecordMakesNoDrainOfATypo(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_ACTION=drain", "MAINTENANCE_SETTLE=off")
	w.annotate(marks.MaintenanceRequest, "true")
	w.annotate(marks.MaintenanceAction, "cordon")
	w.step()
	w.annotate(marks.MaintenanceAction, "cordn")
	delete(w.node.Annotations, marks.Owned)
	w.wantState(state.Excluded)
	w.wantMarks(true, true)
}

func TestOurCordonGoesThoughTheRequestIsLostWithTheRecord(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SIGNALS=default,cordon", "MAINTENANCE_SETTLE=off")
	w.annotate(marks.MaintenanceRequest, "true")
	w.annotate(marks.MaintenanceAction, "cordon")
	w.step()
	w.node.Annotations = nil
	w.wantState(state.InService)
	w.wantMarks(false, false)
}

func TestACordonThatASignalHidesIsNotTakenForOurs(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_ACTION=drain", "MAINTENANCE_SETTLE=off")
	w.put(marks.Cordon(), new("true"))
	w.announce(noNotice(), notice(facts.Notice{}))
	w.answer(0, 3)
	w.wantState(state.Draining)
	delete(w.node.Annotations, marks.Owned)
	w.step()
	w.announce(noNotice(), noNotice())
	w.wantState(state.InService)
	w.wantMarks(false, true)
}

func TestOurCordonStaysWhileAnUpdaterCountsOnIt(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SETTLE=off")
	w.annotate(marks.MaintenanceRequest, "true")
	w.annotate(marks.MaintenanceAction, "cordon")
	w.step()
	w.annotate(kubernikus, "now")
	w.answer(0, 3)
	w.annotate(marks.MaintenanceRequest, "false")
	w.wantState(state.Excluded)
	w.wantMarks(false, true)
	delete(w.node.Annotations, kubernikus)
	w.wantState(state.InService)
	w.wantMarks(false, false)
}

func TestANewCauseWithNoTaintDoesNotOpenARecoveringNode(t *testing.T) {
	w := newWorld(t, "READINESS_GATES="+fileGate, "MAINTENANCE_TAINT=off", "MAINTENANCE_SETTLE=off")
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()
	w.annotate(marks.MaintenanceRequest, "false")
	w.fileSays("missing")
	w.wantState(state.Recovering)
	w.annotate(marks.MaintenanceRequest, "true")
	if w.wantState(state.Excluded); !w.node.Spec.Unschedulable {
		t.Error("the cordon went behind a closed gate")
	}
	w.fileSays("")
	if w.step(); w.node.Spec.Unschedulable {
		t.Error("the cordon stays, and nothing asks for it")
	}
}

func TestANodeWhoseDriverDoesNotComeBackIsCordoned(t *testing.T) {
	w := newWorld(t, "READINESS_GATES=node-ready,gpu")
	w.plugGPUs(0)
	w.nvmlSees(a100(0))
	w.annotate(marks.MaintenanceRequest, "true")
	w.step()
	w.nvmlFails()
	w.annotate(marks.MaintenanceRequest, "false")
	w.wantState(state.Recovering)
	w.wantMarks(false, true)
}
