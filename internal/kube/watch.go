package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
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
	own := cache.NewListWatchFromClient(w.client.core, "nodes", metav1.NamespaceAll, fields.OneTermEqualSelector(metav1.ObjectNameField, w.name))
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			// Always the latest. A drain needs no patch, so nothing would stop one that an old version asks
			// for. And after etcd has been restored, the version that the reflector last saw may never come.
			options.ResourceVersion = string(Latest)
			list, err := own.ListWithContext(ctx, options)
			w.setErr(err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			stream, err := own.WatchWithContext(ctx, options)
			w.setErr(err)
			return stream, forceList(err)
		},
	}
	cache.NewReflectorWithOptions(plainList{source}, &corev1.Node{}, nodeStore{w}, cache.ReflectorOptions{Name: "node", Backoff: reconnect()}).RunWithContext(ctx)
}

// plainList keeps the reflector from asking for its list as a stream. For one Node
// that saves nothing, and an older server refuses it, which costs a request.
type plainList struct{ *cache.ListWatch }

func (plainList) IsWatchListSemanticsUnSupported() bool { return true }

// forceList hides why a watch failed, so that the reflector's next try is a list. Else it would try to
// resume, which a restarted server refuses, and only list after a second pause.
func forceList(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(err.Error())
}

// reconnect spreads a fleet's retries over 5 to 10 s. client-go's default would
// leave a node deaf to a request for up to a minute after an outage.
func reconnect() *wait.Backoff {
	return &wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 10, Cap: 5 * time.Second}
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

func older(a, b *corev1.Node) bool {
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return err == nil && order < 0
}

func (w *NodeWatch) setErr(err error) {
	w.update(func() { w.err = err })
}

func (w *NodeWatch) update(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	w.changed()
}

// nodeStore is the NodeWatch as its reflector sees it.
type nodeStore struct{ *NodeWatch }

func (s nodeStore) Add(object any) error { return s.Update(object) }

func (s nodeStore) Update(object any) error {
	s.update(func() {
		if node := object.(*corev1.Node); s.node == nil || !older(node, s.node) {
			s.node = slim(node)
		}
	})
	return nil
}

func (s nodeStore) Delete(any) error { return s.Replace(nil, "") }

// Replace takes even an older version, since etcd may have been restored from a backup.
func (s nodeStore) Replace(objects []any, _ string) error {
	s.update(func() {
		s.node, s.listed = nil, true
		for _, object := range objects {
			s.node = slim(object.(*corev1.Node))
		}
	})
	return nil
}

func (nodeStore) Resync() error { return nil }
