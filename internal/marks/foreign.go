package marks

import (
	"slices"
	"strings"
)

// IsTransientTaint reports whether a taint's key alone says that the node will lose it again, whoever has set it.
func IsTransientTaint(key string) bool {
	known := Patterns{
		Prefix + "maintenance",
		// Kubernetes, and what starts a node
		"node.kubernetes.io/*", "node.cloudprovider.kubernetes.io/*", "node.cluster.x-k8s.io/*", "readiness.k8s.io/*", "nidhogg.uswitch.com/*",
		// autoscalers
		"status-taint.cluster-autoscaler.kubernetes.io/*", "ignore-taint.cluster-autoscaler.kubernetes.io/*",
		"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "karpenter.sh/*",
		// updaters, and what drains a node
		"UpdateInProgress", "weave.works/kured-node-reboot", "deployment.machine.sapcloud.io/prefer-no-schedule", "medik8s.io/*",
		"aws-node-termination-handler/*", "cloud.google.com/impending-node-termination",
	}
	return known.Match(key) || slices.ContainsFunc([]string{"not-ready", "notready", "unready", "uninitialized", "startup"}, func(word string) bool {
		return strings.Contains(strings.ToLower(key), word)
	})
}

// IsGPUShare reports whether a device plugin advertises parts of GPUs under this resource name.
func IsGPUShare(resource string) bool {
	return Patterns{
		"nvidia.com/mig-*", "nvidia.com/gpu.shared",
		"amd.com/spx_*", "amd.com/dpx_*", "amd.com/tpx_*", "amd.com/qpx_*", "amd.com/cpx_*",
	}.Match(resource)
}
