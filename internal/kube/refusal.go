package kube

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/internal/marks"
)

// refusedKeys is how the chart's admission policy starts its list of the keys that it refuses.
const refusedKeys = "nodemark may not change these keys: "

// Refusal is a change that the API server will not accept.
type Refusal struct {
	marks.Change
	Message string
}

// IsRefusal reports whether the API server rejected the request itself, so that a retry would not help.
func IsRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}

// LearnFrom finds out why a patch of node failed. If a new plan can do better at
// once, it returns the Node to make that plan from, and the changes that it must leave out.
func (w *NodeWatch) LearnFrom(ctx context.Context, node *corev1.Node, changes []marks.Change, failure error) (*corev1.Node, []Refusal, error) {
	if IsRefusal(failure) {
		refusals, err := w.client.Blame(ctx, node, changes, failure)
		if len(refusals) > 0 {
			return node, refusals, nil
		}
		failure = cmp.Or(err, failure)
	}
	if !apierrors.IsConflict(failure) {
		return nil, nil, failure
	}
	latest, err := w.client.GetNode(ctx, node.Name)
	if err == nil {
		w.Saw(latest)
	}
	return latest, nil, err
}

// Blame finds the changes that made the API server refuse a patch of node with
// err. It finds none if the patch would have been refused without them too.
func (c *Client) Blame(ctx context.Context, node *corev1.Node, changes []marks.Change, err error) ([]Refusal, error) {
	if _, list, ok := strings.Cut(statusMessage(err), refusedKeys); ok {
		keys := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
		var named []Refusal
		for _, change := range changes {
			if slices.Contains(keys, change.Key) {
				named = append(named, Refusal{change, "nodemark's admission policy does not allow it; see admissionPolicy in the chart's values"})
			}
		}
		if len(named) > 0 {
			return named, nil
		}
	}
	// The messages of other policies and webhooks have no known form, so search with dry runs.
	if err := c.tryChanges(ctx, node, nil); err != nil {
		return nil, err
	}
	return c.bisect(ctx, node, changes)
}

func (c *Client) bisect(ctx context.Context, node *corev1.Node, changes []marks.Change) ([]Refusal, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	err := c.tryChanges(ctx, node, changes)
	if !IsRefusal(err) {
		return nil, err
	}
	if len(changes) == 1 {
		return []Refusal{{changes[0], statusMessage(err)}}, nil
	}
	left, err := c.bisect(ctx, node, changes[:len(changes)/2])
	if err != nil {
		return left, err
	}
	right, err := c.bisect(ctx, node, changes[len(changes)/2:])
	return append(left, right...), err
}

func (c *Client) tryChanges(ctx context.Context, node *corev1.Node, changes []marks.Change) error {
	request := c.core.Patch(types.MergePatchType).Param("dryRun", metav1.DryRunAll)
	patch := diff(node, marks.Apply(node, changes))
	if patch.Spec.Taints == nil {
		patch.Metadata.ResourceVersion = "" // or on a busy Node the search would never get to its end
	}
	_, err := patchNode(ctx, node.Name, request, patch)
	return err
}

func statusMessage(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.ErrStatus.Message
	}
	return err.Error()
}
