package kube

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nodemark/nodemark/internal/marks"
)

// Evict asks once for a pod's eviction. It fails with a conflict if another pod has taken the name.
func (c *Client) Evict(ctx context.Context, pod *corev1.Pod) error {
	body, err := json.Marshal(struct {
		metav1.TypeMeta
		Metadata      metav1.ObjectMeta     `json:"metadata"`
		DeleteOptions *metav1.DeleteOptions `json:"deleteOptions"`
	}{
		metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		// The chart's admission policy picks our evictions by this label.
		metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Labels: map[string]string{marks.Prefix + "drain": "true"}},
		metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	})
	if err == nil {
		// client-go would sit out a budget's Retry-After, and hold up the other pods.
		err = c.core.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
			SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).MaxRetries(0).Timeout(requestTimeout).Do(ctx).Error()
	}
	if err != nil {
		return fmt.Errorf("evict the pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	return nil
}
