package state

import (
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

// Phase returns the record's phase. The label stands in only for a record that was lost:
// a new Node may have it from a template, or as a copy of another's.
func (n Node) Phase() Phase {
	if n.recordLost() {
		return n.labelledPhase()
	}
	return n.Record.Maintenance.Phase
}

func (n Node) labelledPhase() Phase { return Phase(n.Labels[marks.MaintenanceState]) }

// recordLost reports whether an agent has written a record that the Node no longer has.
func (n Node) recordLost() bool {
	return n.Damage != nil || n.Missing && (!n.Unjudged() || marks.Condition(n.Node, marks.ConditionMaintenance).Status == corev1.ConditionTrue)
}

// IsOut reports whether the node is out of service.
func (n Node) IsOut() bool { return n.Phase().IsOut() }

// Unjudged reports whether no agent has said yet whether the node is ready.
func (n Node) Unjudged() bool {
	c := marks.Condition(n.Node, marks.ConditionReady)
	return c.Status == "" || c.Reason == ReasonDetecting
}
