package rules

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// view is the Node's labels as the selector of the next rule sees them.
type view struct {
	// foreign are the other writers' labels, and seen all that there are.
	foreign, seen labels.Set
	adopt         marks.Patterns
	// undecided holds the detected labels that may yet appear. While featuresPending, so may any label outside our prefix.
	undecided       marks.Patterns
	featuresPending bool
	// sure says, of each key that a rule has named, whether its value can be told.
	sure map[string]bool
}

func (in Input) newView(foreign labels.Set, below []marks.Mark, recorded map[state.RuleKey]ruling) view {
	v := view{
		foreign: foreign, seen: maps.Clone(foreign), adopt: in.Config.Adopt.Patterns, sure: map[string]bool{},
		undecided: slices.Clone(in.Labels.Undecided), featuresPending: in.Labels.FeaturesPending,
	}
	// Where a rule has replaced or removed a label, the record cannot tell what its failed source last said.
	for key, last := range recorded {
		if key.Kind == marks.KindLabel && last.byRule() && in.Labels.Failed.Match(key.Key) {
			v.undecided = append(v.undecided, key.Key)
		}
	}
	for _, layer := range [][]marks.Mark{in.Labels.Detected, below} {
		for _, m := range layer {
			if m.Kind == marks.KindLabel && !v.theirs(m.Key) {
				v.seen[m.Key] = m.Value
			}
		}
	}
	return v
}

// foreignLabels returns the labels that the Node would have without us.
func (in Input) foreignLabels() labels.Set {
	foreign := labels.Set{}
	for key, value := range in.Node.Labels {
		switch entry, recorded := in.Owned[marks.Label(key)]; {
		case !recorded || value != entry.Value && !strings.HasPrefix(key, marks.Prefix):
			foreign[key] = value
		case entry.Displaced != nil:
			foreign[key] = *entry.Displaced
		}
	}
	return foreign
}

// theirs reports whether another writer's value will stay, whatever we want.
func (v view) theirs(key string) bool {
	return v.foreign.Has(key) && !strings.HasPrefix(key, marks.Prefix) && !v.adopt.Match(key)
}

// settle shows what a rule has made of a label. Nil takes ours away, and never another writer's.
func (v view) settle(key string, value *string) {
	switch v.sure[key] = true; {
	case value != nil && !v.theirs(key):
		v.seen[key] = *value
	case v.foreign.Has(key):
		v.seen[key] = v.foreign[key]
	default:
		delete(v.seen, key)
	}
}

// doubt notes that a rule may or may not have changed a label.
func (v view) doubt(key string) { v.sure[key] = v.theirs(key) }

func (v view) knows(key string) bool {
	if sure, named := v.sure[key]; named {
		return sure
	}
	mayCome := v.undecided.Match(key) || v.featuresPending && !strings.HasPrefix(key, marks.Prefix)
	return v.seen.Has(key) || !mayCome
}

// matches tests a selector. One requirement that is known to fail settles it, whatever the others.
func (v view) matches(selector labels.Selector) (matches, sure bool) {
	if selector == nil {
		return true, true
	}
	requirements, _ := selector.Requirements()
	sure = true
	for _, q := range requirements {
		if !v.knows(q.Key()) {
			sure = false
		} else if !q.Matches(v.seen) {
			return false, true
		}
	}
	return sure, sure
}
