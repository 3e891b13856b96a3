package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/nodemark/nodemark/test/internal/rig"
)

// referee sees every version of every Node of a fleet, in order. It shares no code with the agent.
type referee struct {
	f *fleet

	mu     sync.Mutex
	out    map[string]bool
	most   []string // the largest set that was out at once
	turned map[string]bool
	seen   map[string]bool
}

// referee starts to watch. No Node may be out yet.
func (f *fleet) referee() *referee {
	f.Helper()
	nodes, selector := f.client.CoreV1().Nodes(), fleetLabel+"="+f.name
	list, err := nodes.List(f.Context(), metav1.ListOptions{LabelSelector: selector})
	f.must(err)
	versions, err := watchtools.NewRetryWatcherWithContext(f.Context(), list.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return nodes.Watch(ctx, options)
		},
	})
	f.must(err)
	r := &referee{f: f, out: map[string]bool{}, turned: map[string]bool{}, seen: map[string]bool{}}
	go func() {
		for event := range versions.ResultChan() {
			if node, ok := event.Object.(*corev1.Node); ok {
				r.see(node, event.Type == watch.Deleted)
			}
		}
	}()
	return r
}

func (r *referee) see(node *corev1.Node, deleted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[node.Name] = true
	delete(r.out, node.Name)
	_, excluded := node.Labels[exclusion]
	if !deleted && (excluded || node.Labels[state] != "" && node.Labels[state] != "pending") {
		r.out[node.Name], r.turned[node.Name] = true, true
	}
	if len(r.out) > len(r.most) {
		r.most = slices.Sorted(maps.Keys(r.out))
	}
}

// now returns the Nodes that are out, and how many have had a turn.
func (r *referee) now() (out map[string]bool, turns int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.out), len(r.turned)
}

// rollThrough ends the maintenance of each member as soon as it is out, until all have been.
func (r *referee) rollThrough(members []*member) {
	r.f.Helper()
	r.f.eventually(func() error {
		out, _ := r.now()
		members = slices.DeleteFunc(members, func(m *member) bool {
			if out[m.Name] {
				m.annotate(request, "")
			}
			return out[m.Name]
		})
		return unless(len(members) == 0, "%d nodes have had no turn", len(members))
	})
}

// wantMost fails the test unless exactly n Nodes were out at the worst moment so far.
func (r *referee) wantMost(n int) {
	r.f.Helper()
	if most := r.worst(); len(most) != n {
		r.f.Errorf("the most that were out at once were %v, want %d", most, n)
	}
}

// worst returns the largest set of Nodes that has been out at once.
func (r *referee) worst() (most []string) {
	r.f.Helper()
	// Whoever has seen this Node has seen all that went before.
	marker := rig.Node{Client: r.f.client, Name: fmt.Sprint("marker-", shared.serial.Add(1))}
	r.f.must(marker.Register(r.f.Context(), corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{fleetLabel: r.f.name}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}},
	}))
	r.f.must(marker.Delete(r.f.Context()))
	r.f.eventually(func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if most = r.most; !r.seen[marker.Name] {
			return fmt.Errorf("the watch has not reached %s", marker.Name)
		}
		return nil
	})
	return most
}
