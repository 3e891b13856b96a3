package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// DaemonSet is the part of a DaemonSet that says which pods are its own, and where they run.
type DaemonSet struct {
	UID      types.UID
	Template corev1.PodSpec
}

// GetDaemonSet reads a DaemonSet from the API server's cache, since every node may ask for it.
func (c *Client) GetDaemonSet(ctx context.Context, namespace, name string) (DaemonSet, error) {
	var stored struct {
		Metadata struct{ UID types.UID }
		Spec     struct{ Template corev1.PodTemplateSpec }
	}
	request := c.core.Get().AbsPath("/apis/apps/v1/namespaces", namespace, "daemonsets", name).Param("resourceVersion", string(Cached))
	if err := readJSON(ctx, request, &stored); err != nil {
		return DaemonSet{}, fmt.Errorf("get DaemonSet %s/%s: %w", namespace, name, err)
	}
	spec := stored.Spec.Template.Spec
	return DaemonSet{stored.Metadata.UID, corev1.PodSpec{
		NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations, HostNetwork: spec.HostNetwork,
	}}, nil
}
