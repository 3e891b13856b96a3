package kube

import (
	"context"
	"fmt"
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
)

// NodeNews is what FollowNodes has learned.
type NodeNews struct {
	Nodes []*corev1.Node
	// Complete is set if Nodes are all that there are.
	Complete bool
	// Gone is set if Nodes were deleted, or no longer match.
	Gone bool
}

// FollowNodes yields all Nodes that match a label selector, then each change,
// until ctx ends. After an error it starts again with all of them. Nothing that
// it yields is older than a write made before the call.
//
// Given exactly one name, it asks for that Node alone. Otherwise the caller has to pick.
func (c *Client) FollowNodes(ctx context.Context, selector string, names []string) iter.Seq2[NodeNews, error] {
	options := metav1.ListOptions{LabelSelector: selector}
	if len(names) == 1 {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, names[0]).String()
	}
	return func(yield func(NodeNews, error) bool) {
		for pause := reconnect(); ; {
			more, err := c.followOnce(ctx, options, func(news NodeNews) bool { return yield(news, nil) })
			if !more || ctx.Err() != nil {
				return
			}
			if err != nil && !apierrors.IsResourceExpired(err) && !yield(NodeNews{}, err) {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause.Step()):
			}
		}
	}
}

// followOnce lists, and watches until the stream ends. It reports whether tell wants more.
func (c *Client) followOnce(ctx context.Context, options metav1.ListOptions, tell func(NodeNews) bool) (bool, error) {
	all := NodeNews{Complete: true}
	for paging := options; ; {
		var page corev1.NodeList
		paging.Limit = pageSize
		if err := c.core.Get().Resource("nodes").VersionedParams(&paging, c.params).Timeout(requestTimeout).Do(ctx).Into(&page); err != nil {
			return true, fmt.Errorf("list Nodes: %w", err)
		}
		for _, node := range page.Items {
			all.Nodes = append(all.Nodes, slim(&node))
		}
		if options.ResourceVersion, paging.Continue = page.ResourceVersion, page.Continue; page.Continue == "" {
			break
		}
	}
	if !tell(all) {
		return false, nil
	}

	options.Watch = true
	stream, err := c.core.Get().Resource("nodes").VersionedParams(&options, c.params).Watch(ctx)
	if err != nil {
		return true, fmt.Errorf("watch Nodes: %w", err)
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		node, ok := event.Object.(*corev1.Node)
		if !ok {
			return true, fmt.Errorf("watch Nodes: %w", apierrors.FromObject(event.Object))
		}
		if !tell(NodeNews{Nodes: []*corev1.Node{slim(node)}, Gone: event.Type == watch.Deleted}) {
			return false, nil
		}
	}
	return true, nil
}
