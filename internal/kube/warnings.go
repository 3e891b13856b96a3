package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// EachWarning visits the agents' Warning events, a page at a time. Given exactly one name, it asks for that Node's alone.
func (c *Client) EachWarning(ctx context.Context, names []string, visit func(*corev1.Event)) error {
	match := fields.Set{"source": "nodemark", "type": corev1.EventTypeWarning}
	if len(names) == 1 {
		match["involvedObject.name"] = names[0]
	}
	for options := (metav1.ListOptions{FieldSelector: match.AsSelector().String(), Limit: pageSize}); ; {
		request := c.core.Get().Namespace(metav1.NamespaceDefault).Resource("events").VersionedParams(&options, c.params)
		page, err := eachItem(ctx, request, func(event *corev1.Event) bool { visit(event); return true })
		if err != nil {
			return fmt.Errorf("list events: %w", err)
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nil
		}
	}
}
