package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// AnyPod returns the name of a pod in the client's namespace that matches a label selector, or "" if none does.
func (c *Client) AnyPod(ctx context.Context, selector string) (string, error) {
	var pods corev1.PodList
	if err := c.list(ctx, c.namespace, "pods", metav1.ListOptions{LabelSelector: selector, Limit: 1}, &pods); err != nil {
		return "", fmt.Errorf("list the pods %s in namespace %s: %w", selector, c.namespace, err)
	}
	if len(pods.Items) == 0 {
		return "", nil
	}
	return pods.Items[0].Name, nil
}

// PodsToDrain returns the pods that are bound to a node, in all namespaces.
func (c *Client) PodsToDrain(ctx context.Context, node string, freshness Freshness) ([]corev1.Pod, error) {
	var pods corev1.PodList
	if err := c.list(ctx, metav1.NamespaceAll, "pods", metav1.ListOptions{FieldSelector: onNode(node), ResourceVersion: string(freshness)}, &pods); err != nil {
		return nil, fmt.Errorf("list the pods of Node %s: %w", node, err)
	}
	return pods.Items, nil
}

func onNode(name string) string { return fields.OneTermEqualSelector("spec.nodeName", name).String() }
