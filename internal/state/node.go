package state

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/marks"
)

// The reasons of nodemark's conditions, besides those of the phases.
const (
	ReasonNever        = "Never"
	ReasonLapsed       = "Lapsed"
	ReasonReady        = "Ready"
	ReasonDetecting    = "Detecting"
	ReasonGateClosed   = "GateClosed"
	ReasonTaintRemains = "TaintRemains"
)

// Node is a Node together with its record.
type Node struct {
	*corev1.Node
	Record Record
	// Missing is set if the Node has no record, and Damage if it has one that cannot be read.
	Missing bool
	Damage  error
	// Rebuilt is set if Record is what Recover could save of such a one.
	Rebuilt bool
}

// Of reads a Node's record. One that is missing or damaged owns nothing.
func Of(node *corev1.Node) Node {
	text, present := node.Annotations[marks.Owned]
	n := Node{Node: node, Missing: !present}
	if present {
		n.Record, n.Damage = ParseRecord(text)
	}
	return n
}

// Phase returns the record's phase, or else the label's.
func (n Node) Phase() Phase { return cmp.Or(n.Record.Maintenance.Phase, n.labelledPhase()) }

func (n Node) labelledPhase() Phase { return Phase(n.Labels[marks.MaintenanceState]) }

// IsOut reports whether the node is out of service. Either the record or the label may be lost, so each is enough.
func (n Node) IsOut() bool { return n.Record.Maintenance.Phase.IsOut() || n.labelledPhase().IsOut() }

// Serves reports whether the node is Ready, not excluded and not out.
func (n Node) Serves() bool {
	return !n.IsOut() && !marks.IsExcluded(n.Node) && marks.Condition(n.Node, corev1.NodeReady).Status == corev1.ConditionTrue
}

// Unjudged reports whether no agent has said yet whether the node is ready.
func (n Node) Unjudged() bool {
	c := marks.Condition(n.Node, marks.ConditionReady)
	return c.Status == "" || c.Reason == ReasonDetecting
}
