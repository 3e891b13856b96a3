package marks

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// IsExcluded reports whether the load balancers are told to leave the Node out, by anyone.
func IsExcluded(node *corev1.Node) bool { return IsSet(Label(Exclusion).On(node)) }

// Condition returns the Node's condition of that type, or the zero condition.
func Condition(node *corev1.Node, kind corev1.NodeConditionType) corev1.NodeCondition {
	if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind }); i >= 0 {
		return node.Status.Conditions[i]
	}
	return corev1.NodeCondition{}
}

// HasTaint reports whether the Node has a taint with that key, whatever its effect.
func HasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

// AwaitsLabels returns the key of a taint that is on a new Node until its cloud or its pool has labelled it, if it has one.
func AwaitsLabels(node *corev1.Node) string {
	for _, key := range []string{"node.cloudprovider.kubernetes.io/uninitialized", "node.cluster.x-k8s.io/uninitialized", "karpenter.sh/unregistered"} {
		if HasTaint(node, key) {
			return key
		}
	}
	return ""
}
