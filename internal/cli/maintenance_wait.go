package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/state"
)

const (
	// agentPatience is how long an agent may take to answer before that is worth a warning.
	agentPatience = 10 * time.Second
	// rollPatience is how long a roll without a --timeout may stand still.
	rollPatience = time.Hour
)

// waiter follows Nodes until all have reached the goal.
type waiter struct {
	Process
	goal goal
	// roll is set if the nodes get there one by one, and not all at once. Then one that fails ends the wait for no other.
	roll bool
	// patience is how long no node may move. Zero is no limit.
	patience time.Duration

	nodes map[string]*awaited
	moved time.Time
	done  int
}

// awaited is one Node of a wait.
type awaited struct {
	progress
	uid     types.UID
	node    state.Node // as last seen
	failure error
}

func (a *awaited) open() bool { return !a.done && a.failure == nil }

func newWaiter(p Process, nodes []*corev1.Node, goal goal) *waiter {
	w := &waiter{Process: p, goal: goal, nodes: map[string]*awaited{}, moved: time.Now()}
	for _, node := range nodes {
		w.nodes[node.Name] = &awaited{progress: unanswered(), uid: node.UID, node: state.Of(node)}
	}
	return w
}

func (m *maintainer) await(ctx context.Context, w *waiter) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var timeout <-chan time.Time
	if m.timeout > 0 {
		timeout = time.After(m.timeout)
	}
	reports := m.follow(ctx, slices.Collect(maps.Keys(w.nodes)))
	silence, tick := time.After(agentPatience), time.Tick(agentPatience)
	for {
		var err error
		select {
		case r := <-reports:
			err = w.hear(r.news, r.failure, time.Now())
		case now := <-tick:
			err = w.passTime(now)
		case <-silence:
			w.warnOfSilence()
		case <-timeout:
			err = exitError{exitTimeout, fmt.Errorf("gave up after %s:%s", m.timeout, w.unfinished())}
		case <-ctx.Done():
			err = fmt.Errorf("interrupted:%s", w.unfinished())
		}
		if err != nil {
			return err
		}
		if over, err := w.outcome(); over {
			return err
		}
	}
}

// nodeReport is news, or a failure to get any.
type nodeReport struct {
	news    kube.NodeNews
	failure error
}

func (m *maintainer) follow(ctx context.Context, names []string) <-chan nodeReport {
	reports := make(chan nodeReport)
	go func() {
		// No selector: the labels that chose the Nodes may be the very ones that change.
		for news, err := range m.client.FollowNodes(ctx, "", names) {
			select {
			case reports <- nodeReport{news, err}:
			case <-ctx.Done():
			}
		}
	}()
	return reports
}

var errNodeDeleted = errors.New("the Node was deleted")

// hear takes in news, or a failure to get any. An error ends the wait.
func (w *waiter) hear(news kube.NodeNews, failure error, now time.Time) (err error) {
	if kube.IsRefusal(failure) {
		return failure
	}
	if failure != nil {
		w.warn(printable(failure.Error()) + "; trying again")
		return nil
	}
	seen := map[string]bool{}
	for _, node := range news.Nodes {
		a, ours := w.nodes[node.Name]
		switch seen[node.Name] = true; {
		case !ours:
		case news.Gone || node.UID != a.uid:
			err = errors.Join(err, w.record(a, progress{}, errNodeDeleted, now))
		default:
			a.node = state.Of(node)
			err = errors.Join(err, w.judge(a, now))
		}
	}
	for name, a := range w.nodes {
		if news.Complete && !seen[name] {
			err = errors.Join(err, w.record(a, progress{}, errNodeDeleted, now))
		}
	}
	return err
}

func (w *waiter) judge(a *awaited, now time.Time) error {
	p, failure := w.goal(asOf(a.node, now), now)
	return w.record(a, p, failure, now)
}

// record keeps where a node is, and prints that if it is new.
func (w *waiter) record(a *awaited, p progress, failure error, now time.Time) error {
	switch {
	case w.roll && a.done:
		return nil // what becomes of it later is not this roll's doing
	case failure != nil && !w.roll:
		return fmt.Errorf("%s: %w", a.node.Name, failure)
	case failure != nil:
		p = progress{text: printable(failure.Error())}
	}
	if p != a.progress {
		var count string
		if w.roll && p.done {
			w.done++
			count = fmt.Sprintf(" (%d of %d)", w.done, len(w.nodes))
		}
		fmt.Fprintf(w.Stdout, "%s: %s%s\n", a.node.Name, p.text, count)
		w.moved = now
	}
	a.progress, a.failure = p, failure
	return nil
}

// passTime looks for what no write tells of: a boot that is late, and a roll that stands still.
func (w *waiter) passTime(now time.Time) error {
	var rest time.Duration
	for _, a := range w.nodes {
		if !a.open() || a.unanswered {
			continue
		}
		if err := w.judge(a, now); err != nil {
			return err
		}
		rest = max(rest, plannedRest(a.node, w.moved))
	}
	if still := now.Sub(w.moved); w.patience > 0 && still >= rest+w.patience {
		return exitError{exitTimeout, fmt.Errorf("gave up, since no node has moved for %s:%s", still.Round(time.Minute), w.unfinished())}
	}
	return nil
}

// plannedRest returns how long a node is meant to stand still from then on, as for a window or a cooldown.
func plannedRest(n state.Node, from time.Time) (rest time.Duration) {
	for _, b := range n.Record.Maintenance.Blockers {
		rest = max(rest, b.Until.Sub(from))
		for _, budget := range b.Budgets {
			rest = max(rest, budget.Cooldown)
		}
	}
	return rest
}

// outcome reports whether the wait is over, and if so whether a node has failed.
func (w *waiter) outcome() (over bool, _ error) {
	failed := 0
	for _, a := range w.nodes {
		if a.open() {
			return false, nil
		}
		if !a.done {
			failed++
		}
	}
	if failed > 0 {
		return true, fmt.Errorf("%d of %d nodes did not get there:%s", failed, len(w.nodes), w.unfinished())
	}
	return true, nil
}

// unfinished lists the nodes that are not there. Those that are out come first, since the others wait for their slots.
func (w *waiter) unfinished() string {
	var first, queued []string
	for _, name := range w.names(func(a *awaited) bool { return !a.done }) {
		if a := w.nodes[name]; a.node.IsOut() || a.failure != nil {
			first = append(first, name+": "+a.text)
		} else {
			queued = append(queued, name+": "+a.text)
		}
	}
	return "\n  " + someOf(append(first, queued...), "\n  ")
}

func (w *waiter) warnOfSilence() {
	if silent := w.names(func(a *awaited) bool { return a.unanswered }); len(silent) > 0 {
		w.warn(fmt.Sprintf("no agent has answered for %s in %s: is nodemark's pod running there, and not in a dry run?", someOf(silent, ", "), agentPatience))
	}
}

func (w *waiter) names(keep func(*awaited) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.nodes)), func(name string) bool { return !keep(w.nodes[name]) })
}
