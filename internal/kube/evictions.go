package kube

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/internal/marks"
)

// PodRef names one pod, and no later one of the same name.
type PodRef struct {
	Namespace, Name string
	UID             types.UID
}

func (p PodRef) String() string { return p.Namespace + "/" + p.Name }

// AwaitTurn waits until the client's rate limit has room for one Evict.
func (c *Client) AwaitTurn(ctx context.Context) error { return c.core.GetRateLimiter().Wait(ctx) }

// Evict asks once for a pod's eviction. It fails with a conflict if another pod has taken the name.
// The caller waits with AwaitTurn first, so that no wait comes between its last check and the request.
func (c *Client) Evict(ctx context.Context, pod PodRef) error {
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
			SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Throttle(nil).MaxRetries(0).Timeout(requestTimeout).Do(ctx).Error()
	}
	if err != nil {
		return fmt.Errorf("evict the pod %s: %w", pod, err)
	}
	return nil
}
