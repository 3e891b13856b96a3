package state

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/servicing"
)

// Serves reports whether other nodes can count on this one to take traffic. They cannot on one that
// Karpenter is about to remove, though that takes traffic until its replacement exists.
func (n Node) Serves() bool {
	return !n.IsOut() && CanServe(n.Node) && !marks.HasTaint(n.Node, "karpenter.sh/disrupted")
}

// CanServe reports whether a Node is Ready, not excluded, not virtual and not being removed.
func CanServe(node *corev1.Node) bool {
	removing := node.DeletionTimestamp != nil || marks.HasTaint(node, servicing.ScaleDownTaint)
	return IsReady(node) && !marks.IsExcluded(node) && !IsVirtual(node) && !removing
}

// IsReady reports whether the Node's condition Ready is True.
func IsReady(node *corev1.Node) bool {
	return marks.Condition(node, corev1.NodeReady).Status == corev1.ConditionTrue
}

// IsVirtual reports whether there is no machine behind the Node, and so no node port and no agent.
func IsVirtual(node *corev1.Node) bool {
	return node.Labels["eks.amazonaws.com/compute-type"] == "fargate" || node.Labels["type"] == "virtual-kubelet"
}
