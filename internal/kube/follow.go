package kube

import (
	"context"
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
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
	return func(yield func(NodeNews, error) bool) {
		// The caller gets each error, so the reflector logs none.
		ctx, stop := context.WithCancel(klog.NewContext(ctx, klog.Logger{}))
		defer stop()
		send := func(news NodeNews, err error) {
			if ctx.Err() == nil && !yield(news, err) {
				stop()
			}
		}
		nodes := reflector[corev1.Node, *corev1.Node]{
			resource: "nodes", labelSelector: selector, freshness: Latest, trim: slim,
			onList: func(all []*corev1.Node) { send(NodeNews{Nodes: all, Complete: true}, nil) },
			onChange: func(node *corev1.Node, deleted bool) {
				send(NodeNews{Nodes: []*corev1.Node{slim(node)}, Gone: deleted}, nil)
			},
			onError: func(err error) { send(NodeNews{}, fmt.Errorf("follow Nodes: %w", err)) },
		}
		if len(names) == 1 {
			nodes.fieldSelector = byName(names[0])
		}
		nodes.run(ctx, c)
	}
}
