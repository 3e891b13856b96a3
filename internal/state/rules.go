package state

import (
	"slices"
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// Rules is the state of the rules stage.
type Rules struct {
	// Withheld holds the keys that a rule has taken away or given gates of their
	// own, with the rule as their source. No mark shows that to whoever cannot read the rules.
	Withheld map[RuleKey]string `json:"withheld,omitempty"`
	// RulesRead is set once the rules have been applied. Until then, the record cannot stand in for them.
	RulesRead bool `json:"rulesRead,omitempty"`
	// Policy holds the settings of maintenance and drain that are not the default: the agent's, and then the rules'.
	Policy []facts.Setting `json:"policy,omitempty"`
	// PolicyRead is set once it has been known which rules add to the policy.
	PolicyRead bool `json:"policyRead,omitempty"`
}

// RuleKey is what a rule sets or takes away: a key, whatever the effect.
type RuleKey struct {
	Kind marks.Kind
	Key  string
}

// The kinds that only a RuleKey has. They are untyped, since no mark is of them.
const (
	// KindStartup is a startup taint that a rule has given gates.
	KindStartup = "startup"
	// KindDisowned is one that a rule has told nodemark to leave alone.
	KindDisowned = "disowned"
)

// MarshalText implements encoding.TextMarshaler.
func (k RuleKey) MarshalText() ([]byte, error) { return []byte(string(k.Kind) + " " + k.Key), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *RuleKey) UnmarshalText(text []byte) error {
	kind, key, _ := strings.Cut(string(text), " ")
	*k = RuleKey{marks.Kind(kind), key}
	return nil
}

// StartupTaints returns the keys of the startup taints that nodemark looks
// after: those of the settings, as the rules have last amended them.
func (r Rules) StartupTaints(settings []string) []string {
	keys := slices.Clone(settings)
	for k := range r.Withheld {
		if k.Kind == KindStartup {
			keys = append(keys, k.Key)
		}
	}
	return slices.DeleteFunc(keys, r.Disowns)
}

// Disowns reports whether a rule has told nodemark to leave a startup taint alone.
func (r Rules) Disowns(key string) bool {
	_, ok := r.Withheld[RuleKey{KindDisowned, key}]
	return ok
}

// RuleMark is what a rule has made of a label or taint.
type RuleMark struct {
	marks.ID
	// Value is nil if the rule takes the key away, whatever the effect.
	Value  *string `json:"value"`
	Source string  `json:"source"`
}

// RuleMarks returns all that rules have done to the Node, sorted by kind and key.
func (r Record) RuleMarks() []RuleMark {
	all := []RuleMark{}
	for _, m := range r.Owned.From(facts.SourceRules) {
		all = append(all, RuleMark{ID: m.ID, Value: &m.Value, Source: m.Source})
	}
	for k, source := range r.Withheld {
		if k.Kind == marks.KindLabel || k.Kind == marks.KindTaint {
			all = append(all, RuleMark{ID: marks.ID{Kind: k.Kind, Key: k.Key}, Source: source})
		}
	}
	slices.SortFunc(all, func(a, b RuleMark) int { return a.Compare(b.ID) })
	return all
}
