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

// PodQuery selects the pods that are bound to a node, in all namespaces.
type PodQuery struct {
	Node      string
	Freshness Freshness
	// WithFinished includes those that have succeeded or failed, of which there may be thousands.
	WithFinished bool
}

// EachPod visits the pods as they arrive, and keeps none.
func (c *Client) EachPod(ctx context.Context, q PodQuery, visit func(*corev1.Pod)) error {
	options := metav1.ListOptions{FieldSelector: onNode(q.Node), ResourceVersion: string(q.Freshness)}
	if !q.WithFinished {
		options.FieldSelector += ",status.phase!=Succeeded,status.phase!=Failed"
	}
	request := c.core.Get().Resource("pods").VersionedParams(&options, c.params)
	if _, err := eachItem(ctx, request, func(pod *corev1.Pod) bool { visit(pod); return true }); err != nil {
		return fmt.Errorf("list the pods of Node %s: %w", q.Node, err)
	}
	return nil
}

func onNode(name string) string { return fields.OneTermEqualSelector("spec.nodeName", name).String() }
