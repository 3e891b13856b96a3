package gates

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/nodemark/nodemark/agent/internal/sleep"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/kube"
)

// daemonSet joins a DaemonSet with its pods on this node. The pods are watched,
// but the DaemonSet is read: its status changes with every pod in the cluster,
// and a watch would send each of those changes to every node.
type daemonSet struct {
	Options
	target gate.DaemonSet
	post   func(result)
	// podsChanged asks for a new read.
	podsChanged sleep.Wakeup

	mu     sync.Mutex
	object facts.Fact[kube.DaemonSet]
	// pods are those whose owner has this name, which an earlier DaemonSet may have had too.
	pods facts.Fact[[]kube.DaemonPod]
}

func newDaemonSet(o Options, target gate.DaemonSet, post func(result)) *daemonSet {
	return &daemonSet{Options: o, target: target, post: post, podsChanged: sleep.NewWakeup()}
}

// watchPods serves the DaemonSets of one namespace from one watch.
func watchPods(ctx context.Context, o Options, namespace string, sets []*daemonSet) {
	o.Client.WatchDaemonPods(ctx, namespace, o.Node, func(pods []kube.DaemonPod, err error) {
		all := facts.Of(pods)
		if err != nil {
			all = facts.Fail[[]kube.DaemonPod](requestError(err, "list and watch pods in the namespace "+namespace))
		}
		for _, d := range sets {
			d.setPods(facts.Map(all, d.named))
		}
	})
}

func (d *daemonSet) named(pods []kube.DaemonPod) []kube.DaemonPod {
	return slices.DeleteFunc(slices.Clone(pods), func(p kube.DaemonPod) bool { return p.Owner != d.target.Name })
}

func (d *daemonSet) setPods(pods facts.Fact[[]kube.DaemonPod]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	old, wasKnown := d.pods.Get()
	now, known := pods.Get()
	if known && d.pods.State() != facts.Pending && (!wasKnown || !slices.Equal(old, now)) {
		d.podsChanged.Notify()
	}
	d.pods = pods
	d.post(d.result())
}

// follow reads the DaemonSet when its pods change, and less and less often in between. A Ready pod makes that needless.
func (d *daemonSet) follow(ctx context.Context) {
	for pauses := newPauses(); ctx.Err() == nil; {
		if !d.hasReadyPod() {
			d.read(ctx)
		}
		if d.podsChanged.Wait(ctx, d.Clock, d.Clock.Now().Add(pauses.Step())) {
			pauses = newPauses()
		}
	}
}

func newPauses() wait.Backoff {
	return wait.Backoff{Duration: 500 * time.Millisecond, Factor: 1.5, Jitter: 1, Steps: 20, Cap: 30 * time.Second}
}

func (d *daemonSet) read(ctx context.Context) {
	object, err := d.Client.GetDaemonSet(ctx, d.target.Namespace, d.target.Name)
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case err == nil:
		d.object = facts.Of(object)
	case apierrors.IsNotFound(err):
		d.object = facts.None[kube.DaemonSet]()
	default:
		d.object = facts.Fail[kube.DaemonSet](requestError(err, "get daemonsets in the namespace "+d.target.Namespace))
	}
	d.post(d.result())
}

func (d *daemonSet) hasReadyPod() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	probe, _ := d.result().Get()
	return probe.DaemonSet != nil && slices.ContainsFunc(probe.DaemonSet.Pods, func(p facts.Pod) bool { return p.Ready && !p.Terminating })
}

// result needs the lock.
func (d *daemonSet) result() result {
	return facts.Then(d.pods, func(pods []kube.DaemonPod) result {
		if d.object.State() == facts.Absent {
			return facts.Of(facts.Probe{})
		}
		return facts.Map(d.object, func(object kube.DaemonSet) facts.Probe {
			found := &facts.DaemonSet{Template: object.Template}
			for _, p := range pods {
				if p.OwnerUID == object.UID {
					found.Pods = append(found.Pods, facts.Pod{Name: p.Name, Ready: p.Ready, Terminating: p.Terminating, Started: p.Started})
				}
			}
			return facts.Probe{DaemonSet: found}
		})
	})
}

// requestError words a failed request the same way each time, since each new text would be a write to the Node.
func requestError(err error, request string) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("the agent may not %s; grant that to its service account", request)
	}
	return errors.New("the API server does not answer")
}
