package plan

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
)

func featureFile(name string, features ...facts.Feature) facts.FeatureFile {
	return facts.FeatureFile{Name: name, Features: facts.Of(features)}
}

func (w *world) setFeatures(files ...facts.FeatureFile) { w.facts.Features = facts.Of(files) }

func TestALaterFeatureFileWinsUntilItsLabelExpires(t *testing.T) {
	w := newWorld(t, "FEATURES_DIR=features", "LABELS=y=fixed")
	expires := w.now.Add(time.Hour)
	w.setFeatures(
		featureFile("a", facts.Feature{Key: "x", Value: "a"}, facts.Feature{Key: "y", Value: "a"}),
		featureFile("b", facts.Feature{Key: "x", Value: "b", Expires: expires}))
	if p := w.wantUserMarks("x=b y=fixed"); !p.WakeAt.Equal(expires) {
		t.Errorf("the plan wakes at %v, want %v", p.WakeAt, expires)
	}
	w.now = expires
	w.wantUserMarks("x=a y=fixed")
}

func TestAHiddenFeatureComesBackOnTime(t *testing.T) {
	w := newWorld(t, "FEATURES_DIR=features")
	starts := w.now.Add(time.Hour)
	w.setFeatures(featureFile("a", facts.Feature{Key: "x", Value: "a", Starts: starts}))
	if p := w.wantUserMarks(""); !p.WakeAt.Equal(starts) {
		t.Errorf("the plan wakes at %v, want %v", p.WakeAt, starts)
	}
	w.now = starts
	w.wantUserMarks("x=a")
}

func TestFeatureLabelsStayUntilTheirFileIsKnownToBeGone(t *testing.T) {
	w := newWorld(t, "FEATURES_DIR=features")
	w.setFeatures(featureFile("a", facts.Feature{Key: "x", Value: "a"}), featureFile("b", facts.Feature{Key: "y", Value: "b"}))
	w.wantUserMarks("x=a y=b")
	w.facts.Features = facts.Fail[[]facts.FeatureFile](errors.New("no access"))
	w.wantUserMarks("x=a y=b")
	w.setFeatures(facts.FeatureFile{Name: "a", Features: facts.Fail[[]facts.Feature](errors.New("too large"))})
	if p := w.wantUserMarks("x=a"); !slices.Contains(reasons(p.Problems), "FeatureFileBroken") {
		t.Errorf("the problems are %v", p.Problems)
	}
	w.facts.Features = facts.None[[]facts.FeatureFile]()
	w.wantUserMarks("")
}

func TestRulesWaitForTheFeatureFiles(t *testing.T) {
	w := ruledWorld(t, []string{"FEATURES_DIR=features"}, "name: a, selector: '!raid', taints: {t: NoExecute}", "name: b, selector: raid, labels: {x: b}")
	w.facts.Features = facts.Fact[[]facts.FeatureFile]{}
	w.wantUserMarks("")
	w.setFeatures(featureFile("a", facts.Feature{Key: "raid", Value: "true"}))
	w.wantUserMarks("raid=true x=b")
}
