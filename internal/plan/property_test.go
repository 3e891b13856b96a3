package plan

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// dice makes random worlds from few keys and values, so that they collide often.
type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func anyState[T any](d dice, value T) facts.Fact[T] {
	return pick(d, facts.Of(value), facts.Of(value), facts.Of(value), facts.Fact[T]{}, facts.None[T](), facts.Disabled[T](), facts.Fail[T](errors.New("broken")))
}

func (d dice) machine() facts.Machine {
	text := func() facts.Fact[string] { return anyState(d, pick(d, "a", "m5.large", "free text!", "大")) }
	m := plainMachine()
	m.CPU = anyState(d, facts.CPU{Count: anyState(d, 1+d.IntN(2)), Vendor: text(), Level: text()})
	m.GPUs = anyState(d, []facts.GPU{{Address: "1", Vendor: facts.NVIDIA, Type: pick(d, "t4", "l4")}})
	m.NVML = anyState(d, facts.NVML{Driver: text(), Devices: []facts.Device{{Product: text(), Fault: pick(d, "", "lost")}}})
	m.Instance = anyState(d, facts.Instance{Type: text(), Zone: text(), Region: text()})
	return m
}

func (d dice) settings() []string {
	return []string{
		"LABELS=" + pick(d, "", "a=1", "a=2,b=", "b=1"),
		"TAINTS=" + pick(d, "", "a=1:NoSchedule", "a:NoExecute,b=1:NoSchedule"),
		"GPU_TAINT=" + pick(d, "", "gpu:NoSchedule"),
		"SKIP_LABELS=" + pick(d, "", "gpu.*"),
		"COMPAT=" + pick(d, "", "topology"),
		"MAINTENANCE_ACTION=" + pick(d, "taint", "cordon"),
		"MAINTENANCE_SETTLE=" + pick(d, "0s", "30s"),
		"MAINTENANCE_EXCLUDE_LB=" + pick(d, "true", "true", "false"),
		"MAINTENANCE_TAINT=" + pick(d, "", "off", "down=1:NoExecute"),
	}
}

// meddle does what another writer might, and returns the place and value.
func (d dice) meddle(w *world) (marks.ID, *string) {
	id := pick(d,
		marks.Label("a"), marks.Label("b"), marks.Label("c"), marks.Label(marks.Exclusion), marks.Label(corev1.LabelTopologyZone), marks.Label(marks.CPUCount),
		marks.Taint("a", corev1.TaintEffectNoSchedule), marks.Taint("c", corev1.TaintEffectNoSchedule), marks.Taint("d", corev1.TaintEffectNoExecute),
		marks.Taint("gpu", corev1.TaintEffectNoSchedule), marks.Taint("down", corev1.TaintEffectNoExecute), marks.Cordon(),
		marks.Taint("nodemark.io/maintenance", corev1.TaintEffectNoSchedule), marks.Taint("nodemark.io/not-ready", corev1.TaintEffectNoSchedule))
	w.put(id, pick(d, nil, new(""), new("1"), new("true"), new("false"), new("theirs")))
	return id, id.On(w.node)
}

// shake changes anything but the marks.
func (d dice) shake(w *world) {
	switch d.IntN(5) {
	case 0:
		w.configure(d.settings()...)
	case 1:
		w.facts.Machine = d.machine()
	case 2:
		w.annotate(marks.MaintenanceRequest, pick(d, "true", "true", "force", "false", "", "never", "nonsense"))
	case 3:
		w.report(corev1.NodeReady, pick(d, corev1.ConditionTrue, corev1.ConditionFalse))
	case 4:
		w.now = w.now.Add(pick(d, time.Second, time.Minute, -time.Minute))
	}
}

func forEachSeed(t *testing.T, run func(*world, dice)) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(seed, 0))}
			run(newWorld(t, d.settings()...), d)
		})
	}
}

func TestApplyingAPlanTwiceChangesNothing(t *testing.T) {
	forEachSeed(t, func(w *world, d dice) {
		for range 20 {
			d.shake(w)
			d.meddle(w)
			if d.IntN(20) == 0 {
				w.annotate(marks.Owned, "damaged")
			}
			given, before := w.node, w.node.DeepCopy()
			w.step()
			if diff := cmp.Diff(before, given); diff != "" {
				w.t.Fatalf("Make modified its argument:\n%s", diff)
			}
			w.wantQuiet()
		}
	})
}

func TestForeignMarksAreUntouched(t *testing.T) {
	forEachSeed(t, func(w *world, d dice) {
		// The test keeps its own book of who wrote what last.
		foreign := map[marks.ID]string{}
		ours := map[marks.ID]string{}
		foreignTaints := func() []corev1.Taint {
			return slices.DeleteFunc(slices.Clone(w.node.Spec.Taints), func(t corev1.Taint) bool {
				_, theirs := foreign[marks.Taint(t.Key, t.Effect)]
				return !theirs
			})
		}
		for range 30 {
			d.shake(w)
			id, value := d.meddle(w)
			delete(foreign, id)
			// Two kinds of mark are not the writer's: those under our prefix, and a false exclusion.
			// And one that equals ours cannot be told from it.
			if mine, wrote := ours[id]; value != nil && (!wrote || mine != *value) &&
				!(marks.Patterns{marks.Prefix + "*"}).Match(id.Key) && (id.Key != marks.Exclusion || marks.IsSet(value)) {
				foreign[id] = *value
				delete(ours, id)
			}
			order := foreignTaints()
			for _, c := range w.step().Changes {
				if _, theirs := foreign[c.ID]; theirs {
					w.t.Fatalf("the plan has %v, but that mark is another writer's", c)
				}
				if delete(ours, c.ID); c.To != nil {
					ours[c.ID] = *c.To
				}
			}
			if got := foreignTaints(); !slices.Equal(got, order) {
				w.t.Fatalf("the foreign taints went from %v to %v", order, got)
			}
		}
	})
}

func TestEnteringAndLeavingRestoresTheNode(t *testing.T) {
	forEachSeed(t, func(w *world, d dice) {
		w.facts.Machine = d.machine()
		for range 10 {
			d.meddle(w)
		}
		w.step()
		before := w.node.DeepCopy()

		for range 1 + d.IntN(4) {
			w.annotate(marks.MaintenanceRequest, pick(d, "true", "force"))
			w.annotate(marks.MaintenanceAction, pick(d, "", "taint", "cordon"))
			w.now = w.now.Add(pick(d, 0, time.Minute))
			if w.step(); w.node.Labels[marks.MaintenanceState] == "" || w.cfg.MaintenanceExcludeLB && !marks.IsExcluded(w.node) {
				w.t.Fatalf("the node is not in maintenance: %v", w.node.Labels)
			}
		}
		delete(w.node.Annotations, marks.MaintenanceRequest)
		delete(w.node.Annotations, marks.MaintenanceAction)
		w.step()

		record := state.Of(w.node).Record
		if len(record.History) == 0 || record.History[len(record.History)-1].Ended.IsZero() {
			w.t.Errorf("the history is %+v", record.History)
		}
		record.History = state.Of(before).Record.History
		if err := record.WriteTo(w.node, marks.Owned); err != nil {
			w.t.Fatal(err)
		}
		if diff := cmp.Diff(before, w.node, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(corev1.Node{}, "Status")); diff != "" {
			w.t.Errorf("-before +after:\n%s", diff)
		}
	})
}
