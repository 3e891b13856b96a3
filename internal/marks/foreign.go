package marks

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// IsTransientTaint reports whether a taint's key alone says that the node will lose it again, whoever has set it.
func IsTransientTaint(key string) bool { return IsKnownTransient(key) || SoundsTransient(key) }

// IsKnownTransient reports whether a taint is one that a known tool sets for a while.
func IsKnownTransient(key string) bool {
	known := Patterns{
		Prefix + "maintenance", Prefix + "not-ready",
		// Kubernetes, and what starts a node
		"node.kubernetes.io/*", "node.cloudprovider.kubernetes.io/*", "node.cluster.x-k8s.io/*", "readiness.k8s.io/*", "nidhogg.uswitch.com/*",
		// autoscalers
		"startup-taint.cluster-autoscaler.kubernetes.io/*", "status-taint.cluster-autoscaler.kubernetes.io/*", "ignore-taint.cluster-autoscaler.kubernetes.io/*",
		"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "karpenter.sh/*",
		// updaters, and what drains a node
		"UpdateInProgress", "weave.works/kured-node-reboot", "deployment.machine.sapcloud.io/prefer-no-schedule", "medik8s.io/*",
		"aws-node-termination-handler/*", "cloud.google.com/impending-node-termination",
	}
	return known.Match(key)
}

// SoundsTransient reports whether a taint's key has a word that startup taints have.
func SoundsTransient(key string) bool {
	return slices.ContainsFunc([]string{"not-ready", "notready", "unready", "uninitialized", "startup"}, func(word string) bool {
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

// GPUsServeVMs reports whether NVIDIA's GPU operator gives the node's GPUs to virtual machines, under other resource names.
func GPUsServeVMs(node *corev1.Node) bool {
	return strings.HasPrefix(node.Labels["nvidia.com/gpu.workload.config"], "vm-")
}
