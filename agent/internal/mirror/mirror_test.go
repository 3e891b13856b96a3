package mirror

import (
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/agent/internal/history"
	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan/stage"
)

func settings(labels ...string) (cfg config.Config) {
	cfg.MirrorLabels.Patterns, cfg.MirrorTaints.Patterns = labels, marks.Patterns{"gpu"}
	return cfg
}

func nodeWith(labels map[string]string, taints ...corev1.Taint) *corev1.Node {
	node := &corev1.Node{Spec: corev1.NodeSpec{Taints: taints}}
	node.Labels = labels
	return node
}

func mustCopy(t *testing.T, cfg config.Config, original, target *corev1.Node, want map[string]string) copyPlan {
	t.Helper()
	c, err := planCopy(cfg, original, target, nil)
	if err != nil || !maps.Equal(c.Node.Labels, want) {
		t.Fatalf("got %v and %v, want %v", c.Node.Labels, err, want)
	}
	return c
}

func TestCopiesComeAndGoAndOtherWritersMarksStay(t *testing.T) {
	gpu, theirs := corev1.Taint{Key: "gpu", Value: "t4", Effect: corev1.TaintEffectNoSchedule}, corev1.Taint{Key: "theirs", Effect: corev1.TaintEffectNoExecute}
	cfg := settings("a.com/*")
	original := nodeWith(map[string]string{"a.com/new": "", "a.com/same": "1", "a.com/differs": "1", "gpu": "unlisted"}, gpu, corev1.Taint{Key: "a.com/unlisted"})
	target := nodeWith(map[string]string{"a.com/same": "1", "a.com/differs": "2", "a.com/own": "1"}, theirs)

	c := mustCopy(t, cfg, original, target, map[string]string{"a.com/new": "", "a.com/same": "1", "a.com/differs": "2", "a.com/own": "1"})
	if !slices.Equal(c.Node.Spec.Taints, []corev1.Taint{theirs, gpu}) || len(c.Contested) != 1 {
		t.Errorf("taints %v, contested %v", c.Node.Spec.Taints, c.Contested)
	}
	for _, gone := range []copyPlan{
		mustCopy(t, cfg, nodeWith(nil), c.Node, target.Labels),
		mustCopy(t, config.Config{}, original, c.Node, target.Labels),
	} {
		if !slices.Equal(gone.Node.Spec.Taints, target.Spec.Taints) || len(gone.Node.Annotations) > 0 {
			t.Errorf("left behind: %v, %v", gone.Node.Spec.Taints, gone.Node.Annotations)
		}
	}
}

func TestNodemarksOwnMarksThatASyncerCopiedGoWithTheOriginals(t *testing.T) {
	notReady := corev1.Taint{Key: "nodemark.io/not-ready", Effect: corev1.TaintEffectNoSchedule}
	labels := map[string]string{"nodemark.io/cpu.count": "4"}
	cfg := settings("nodemark.io/*")
	cfg.MirrorTaints.Patterns = marks.Patterns{"nodemark.io/*"}
	starting, ready := nodeWith(labels, notReady), nodeWith(labels)

	later := mustCopy(t, cfg, ready, nodeWith(nil), labels).Node
	later.Spec.Taints = starting.Spec.Taints
	for name, target := range map[string]*corev1.Node{
		"first seen while starting": mustCopy(t, cfg, starting, starting, labels).Node,
		"first seen when ready":     starting,
		"tainted by a syncer later": mustCopy(t, cfg, starting, later, labels).Node,
	} {
		if taints := mustCopy(t, cfg, ready, target, labels).Node.Spec.Taints; len(taints) > 0 {
			t.Errorf("%s: %v stays", name, taints)
		}
	}
}

func TestADamagedRecordIsNoLeaveToRemoveOtherWritersMarks(t *testing.T) {
	target := nodeWith(map[string]string{"nodemark.io/copy": "1", "nodemark.io/agents": "1", "a.com/whose": "1"})
	target.Annotations = map[string]string{
		marks.MirrorOwned: "{",
		marks.Owned:       `{"version":1,"labels":{"nodemark.io/agents":{"source":"settings","value":"1"}}}`,
	}
	c := mustCopy(t, settings("nodemark.io/*", "a.com/*"), nodeWith(nil), target, map[string]string{"nodemark.io/agents": "1", "a.com/whose": "1"})
	if want := map[string]string{damagedKey: "{", marks.Owned: target.Annotations[marks.Owned]}; c.damage == nil || !maps.Equal(c.Node.Annotations, want) {
		t.Errorf("got %v and %v", c.damage, c.Node.Annotations)
	}
}

func TestAFightOrARefusalSlowsDownOnlyThatChange(t *testing.T) {
	fought, refused, other := marks.Change{ID: marks.Label("a"), To: new("1")}, marks.Change{ID: marks.Label("b"), From: new("1")}, marks.Change{ID: marks.Label("c")}
	var book history.Book
	at := func(node types.UID, now time.Time) stage.Backoff {
		return stage.Backoff{History: book.Of(node), Now: now}
	}
	now := time.Date(2027, 3, 4, 9, 0, 0, 0, time.UTC)
	writes := 0
	for end := now.Add(time.Hour); now.Before(end); now = now.Add(100 * time.Millisecond) {
		if at("uid", now).Allows(fought) {
			book.Landed([]marks.Change{fought}, now)
			writes++
		}
	}
	if writes < 4 || writes > 30 {
		t.Errorf("%d writes in an hour's fight", writes)
	}

	book.Refused([]kube.Refusal{{Change: refused}}, now)
	r := at("uid", now)
	if r.Allows(fought) || r.Allows(refused) || !r.Allows(other) || !r.Allows(marks.Change{ID: fought.ID, From: fought.To}) {
		t.Errorf("the wrong changes are held back: %+v", r.History)
	}
	m := &Mirror{Options: Options{Log: slog.New(slog.DiscardHandler)}, inSync: prometheus.NewGauge(prometheus.GaugeOpts{})}
	held := []marks.Change{fought, refused}
	if m.report(copyPlan{Outcome: marks.Outcome{Vetoed: held}}, r); len(m.obstacles) != 2 {
		t.Errorf("held back: %q", m.obstacles)
	}
	if !at("uid", r.Next(held)).Allows(refused) || !at("new uid", now).Allows(fought) {
		t.Error("a pause outlasts its time, or its Node")
	}
}

func TestAMirrorThatIsOffDoesNothing(t *testing.T) {
	registry := prometheus.NewRegistry()
	m := New(Options{Registry: registry})
	m.Offer(&corev1.Node{})
	m.Run(t.Context())
	if metrics, err := registry.Gather(); err != nil || len(metrics) > 0 {
		t.Errorf("got %v, %v", metrics, err)
	}
}
