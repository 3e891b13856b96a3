package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

func TestLabelsLeaveRoomForMaintenanceAndReadiness(t *testing.T) {
	w := newWorld(t, "FEATURES_DIR=features")
	var features []facts.Feature
	for i := range 3600 {
		features = append(features, facts.Feature{Key: fmt.Sprintf("feature.node.kubernetes.io/n%04d", i), Value: "true"})
	}
	w.setFeatures(featureFile("<many>", features...))
	w.put(notReady(), new(""))
	p := w.wantReadiness(false, state.ReasonReady)
	first := len(w.node.Labels)
	if len(p.Problems) != 1 || !strings.Contains(p.Problems[0].Message, fmt.Sprintf("label feature.node.kubernetes.io/n%04d (from", first-3)) {
		t.Errorf("with %d labels the problems are %v", first, p.Problems)
	}

	w.configure("FEATURES_DIR=features", "LABELS=late=1")
	w.annotate(marks.MaintenanceRequest, "true")
	if w.wantState(state.Settling); w.node.Labels["late"] != "1" || len(w.node.Labels) != first+3 || state.Of(w.node).Free() < 16<<10 {
		t.Errorf("it has %d labels after %d, and %d bytes are free", len(w.node.Labels), first, state.Of(w.node).Free())
	}
}

func TestAnnotationsThatOthersHaveFilledAreReported(t *testing.T) {
	w := newWorld(t)
	w.step()
	w.annotate(marks.MaintenanceRequest, "true")
	w.annotate("example.com/big", strings.Repeat("x", state.Of(w.node).Free()-100))
	p := w.wantState("")
	if i := slices.Index(reasons(p.Problems), "AnnotationsFull"); i < 0 || !strings.Contains(p.Problems[i].Message, "example.com/big (255 KiB)") {
		t.Errorf("the problems are %v", p.Problems)
	}
	w.annotate("example.com/big", w.node.Annotations["example.com/big"][1000:])
	w.wantState(state.Settling)
}

func TestANewNodeDoesNotOpenWithoutItsTaint(t *testing.T) {
	for used, opens := range map[int]bool{241 << 10: true, 250 << 10: false} {
		w := newWorld(t, "RULES_FILE=rules.yaml")
		w.annotate("example.com/large", strings.Repeat("a", used))
		w.put(notReady(), new(""))
		w.setRules("name: training, taints: {example.com/dedicated: 'x:NoSchedule'}")
		w.step()
		if tainted, opened := marks.HasTaint(w.node, "example.com/dedicated"), notReady().On(w.node) == nil; tainted != opens || opened != opens {
			t.Errorf("with %d bytes used, the taints are %v", used, w.node.Spec.Taints)
		}
	}
}
