package health

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// driverUpgrading reads the labels of NVIDIA's GPU operator. It pauses its own
// users of the driver, for an upgrade or a change of MIG mode, by rewriting their
// gpu.deploy labels. The states are those from the cordon until the new driver runs.
func driverUpgrading(node *corev1.Node) bool {
	for key, value := range node.Labels {
		if strings.HasPrefix(key, "nvidia.com/gpu.deploy.") && strings.Contains(value, "paused-for-") {
			return true
		}
	}
	return slices.Contains(
		[]string{
			"cordon-required", "wait-for-jobs-required", "pod-deletion-required", "drain-required",
			"node-maintenance-required", "post-maintenance-required", "pod-restart-required",
		},
		node.Labels["nvidia.com/gpu-driver-upgrade-state"])
}
