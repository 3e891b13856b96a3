package facts

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Rule is one valid rule of the rules file.
type Rule struct {
	Name string // unique
	// Selector is nil, and Nodes empty, if they do not narrow the rule.
	Selector labels.Selector
	Nodes    []string
	// In both maps a nil value takes the key away.
	Labels map[string]*string
	Taints map[string]*RuleTaint
	// StartupTaints holds the gates of each taint key. A nil list takes the key
	// away; an empty one has no gate to wait for.
	StartupTaints map[string][]string
	// Policy holds its settings under maintenance and drain.
	Policy []Setting
}

// Setting is one valid setting of a node's maintenance or drain. The Node's record stores them.
type Setting struct {
	// Key is the name of the chart's value, such as drain.timeout.
	Key string `json:"key"`
	// Rule is empty for one of the agent's own settings.
	Rule string `json:"rule,omitempty"`
	// Value is spelled as the variable would be.
	Value string `json:"value"`
}

// RuleTaint is a taint without its key.
type RuleTaint struct {
	Value  string
	Effect corev1.TaintEffect
}

// FeatureFile is one file of the features folder.
type FeatureFile struct {
	Name string
	// Features has failed if the file could not be read. Its labels then stay.
	Features Fact[[]Feature]
	// Errors name the lines that were left out.
	Errors []string
}

// Feature is a valid label from a feature file.
type Feature struct {
	Key, Value string
	// It holds from Starts until Expires. Zero is no limit.
	Starts, Expires time.Time
}
