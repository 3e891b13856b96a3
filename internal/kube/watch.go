package kube

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// NodeWatch follows one Node.
type NodeWatch struct {
	client  *Client
	name    string
	changed func()

	mu   sync.Mutex
	node *corev1.Node
	// listed is set once the API server has said whether the Node exists.
	listed bool
	err    error
}

// WatchNode returns a watch that calls changed, once it runs, whenever there is news.
func (c *Client) WatchNode(name string, changed func()) *NodeWatch {
	return &NodeWatch{client: c, name: name, changed: changed}
}

// Run keeps the watch going until ctx ends, through any outage.
func (w *NodeWatch) Run(ctx context.Context) {
	reflector[corev1.Node, *corev1.Node]{
		resource: "nodes", fieldSelector: byName(w.name),
		// An old version could start a drain that has been called off, and no failed patch would stop that.
		freshness: Latest,
		trim:      slim,
		onList:    w.replace,
		onChange:  w.change,
		onError:   func(err error) { w.update(func() { w.err = err }) },
	}.run(ctx, w.client)
}

func byName(name string) string {
	return fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
}

// Node returns the latest version of the Node, or nil if none is known. The
// error says why that is so, or why the version may be out of date.
func (w *NodeWatch) Node() (*corev1.Node, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.err != nil:
		return w.node, fmt.Errorf("watch Node %s: %w", w.name, w.err)
	case w.node == nil && w.listed:
		return nil, fmt.Errorf("there is no Node %s; waiting for it to be registered", w.name)
	}
	return w.node, nil
}

// Saw tells the watch of a version that a request returned. Until the watch has
// caught up with it, the older versions that it delivers are ignored.
func (w *NodeWatch) Saw(node *corev1.Node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.node != nil && !older(node, w.node) {
		w.node = node
	}
}

// Refresh reads the Node from the API server. If the watch is behind, that counts as news.
func (w *NodeWatch) Refresh(ctx context.Context) (*corev1.Node, error) {
	node, err := w.client.GetNode(ctx, w.name)
	if err != nil {
		return nil, err
	}
	if known, _ := w.Node(); known != nil && older(known, node) {
		w.Saw(node)
		w.changed()
	}
	return node, nil
}

func older(a, b *corev1.Node) bool {
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return err == nil && order < 0
}

func (w *NodeWatch) update(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	w.changed()
}

func (w *NodeWatch) change(node *corev1.Node, deleted bool) {
	w.update(func() {
		if deleted {
			w.node = nil
		} else if w.node == nil || !older(node, w.node) {
			w.node = slim(node)
		}
	})
}

// replace takes even an older version, since etcd may have been restored from a backup.
func (w *NodeWatch) replace(nodes []*corev1.Node) {
	w.update(func() {
		w.node, w.listed, w.err = nil, true, nil
		for _, node := range nodes {
			w.node = node
		}
	})
}
