package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/state"
)

// agentPatience is how long an agent may take to answer before that is worth a warning.
const agentPatience = 10 * time.Second

// waiter follows Nodes until all have reached the goal at once.
type waiter struct {
	Process
	goal goal
	uids map[string]types.UID

	mu     sync.Mutex // guards latest and the output
	latest map[string]progress
}

func (m *maintainer) await(ctx context.Context, nodes []*corev1.Node, goal goal) error {
	w := &waiter{Process: m.Process, goal: goal, uids: map[string]types.UID{}, latest: map[string]progress{}}
	for _, node := range nodes {
		w.uids[node.Name], w.latest[node.Name] = node.UID, unanswered()
	}
	if m.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, m.timeout)
		defer cancel()
	}
	defer time.AfterFunc(agentPatience, w.warnOfSilence).Stop()

	// No selector: the labels that chose the Nodes may be the very ones that change.
	for news, err := range m.client.FollowNodes(ctx, "", slices.Collect(maps.Keys(w.uids))) {
		if done, err := w.hear(news, err); done || err != nil {
			return err
		}
	}
	var open []string
	for _, name := range w.names(func(p progress) bool { return !p.done }) {
		open = append(open, name+": "+w.latest[name].text)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return exitError{exitTimeout, fmt.Errorf("gave up after %s:\n  %s", m.timeout, someOf(open, "\n  "))}
	}
	return fmt.Errorf("interrupted:\n  %s", someOf(open, "\n  "))
}

// hear takes in news, or a failure to get any, and reports whether the wait is over.
func (w *waiter) hear(news kube.NodeNews, failure error) (done bool, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if kube.IsRefusal(failure) {
		return false, failure
	}
	if failure != nil {
		w.warn(printable(failure.Error()) + "; trying again")
		return false, nil
	}
	seen := map[string]bool{}
	for _, node := range news.Nodes {
		if uid, awaited := w.uids[node.Name]; awaited {
			seen[node.Name] = true
			if err := w.update(node, news.Gone || node.UID != uid); err != nil {
				return false, fmt.Errorf("%s: %w", node.Name, err)
			}
		}
	}
	done = true
	for name, p := range w.latest {
		if news.Complete && !seen[name] {
			return false, fmt.Errorf("%s: %w", name, errNodeDeleted)
		}
		done = done && p.done
	}
	return done, nil
}

var errNodeDeleted = errors.New("the Node was deleted")

func (w *waiter) update(node *corev1.Node, deleted bool) error {
	if deleted {
		return errNodeDeleted
	}
	p, err := w.goal(state.Of(node), time.Now())
	if err != nil {
		return err
	}
	if p != w.latest[node.Name] {
		fmt.Fprintf(w.Stdout, "%s: %s\n", node.Name, p.text)
	}
	w.latest[node.Name] = p
	return nil
}

func (w *waiter) warnOfSilence() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if silent := w.names(func(p progress) bool { return p.unanswered }); len(silent) > 0 {
		w.warn(fmt.Sprintf("no agent has answered for %s in %s: is nodemark's pod running there, and not in a dry run?", someOf(silent, ", "), agentPatience))
	}
}

func (w *waiter) names(keep func(progress) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.latest)), func(name string) bool { return !keep(w.latest[name]) })
}
