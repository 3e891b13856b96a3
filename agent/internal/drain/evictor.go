package drain

import (
	"context"
	"errors"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/kube"
)

const (
	// liveFor is how long one read of the Node vouches for further evictions of its round.
	liveFor = 250 * time.Millisecond
	// patience is how long a round waits for answers. Later ones are taken in by a later round.
	patience = time.Second
	// maxOpen is the most evictions that may await their answer, and more pods than a node runs as a rule.
	maxOpen = 256
)

var errNotWanted = errors.New("the Node no longer asks for this drain")

// evictor sends evictions side by side, so that one that hangs holds up no other.
type evictor struct {
	Options
	// open holds the way to take back each eviction that awaits its answer.
	open    map[types.UID]context.CancelFunc
	answers chan answer
	// last is what each pod's last answer came to.
	last   map[types.UID]hold
	failed failures
	// forbidden is set if the last answer was that the agent may evict nothing.
	forbidden bool
}

type answer struct {
	pod types.UID
	err error
}

func newEvictor(o Options) *evictor {
	return &evictor{
		Options: o, open: map[types.UID]context.CancelFunc{}, answers: make(chan answer, maxOpen),
		last: map[types.UID]hold{}, failed: failures{},
	}
}

// evict asks for the eviction of each pod that has none open, but only while the Node is seen to want that.
func (e *evictor) evict(ctx context.Context, pods []kube.PodRef) error {
	if e.keepOnly(pods); len(pods) == 0 {
		e.forbidden = false
	} else if e.forbidden {
		pods = pods[:1] // enough to learn when the right is granted
	}
	var seen time.Time
	for _, pod := range pods {
		for len(e.answers) > 0 || len(e.open) == maxOpen {
			e.take(<-e.answers)
		}
		_, isOpen := e.open[pod.UID]
		if !isOpen {
			if err := e.Client.AwaitTurn(ctx); err != nil {
				return err
			}
		}
		if e.Clock.Since(seen) > liveFor {
			if err := e.confirm(ctx); err != nil {
				return err
			}
			seen = e.Clock.Now()
		}
		if !isOpen {
			e.send(ctx, pod)
		}
	}
	e.await()
	return ctx.Err()
}

func (e *evictor) confirm(ctx context.Context) error {
	wants, err := e.LiveWants(ctx)
	if err == nil && wants.Drain.ID() != e.Order.ID() {
		return errNotWanted
	}
	return err
}

func (e *evictor) send(ctx context.Context, pod kube.PodRef) {
	ctx, cancel := context.WithCancel(ctx)
	e.open[pod.UID] = cancel
	go func() {
		defer cancel()
		err := e.Client.Evict(ctx, pod)
		if err == nil {
			e.Log.Info("evicted a pod", "namespace", pod.Namespace, "pod", pod.Name)
		} else {
			e.Log.Debug("could not evict a pod", "error", err)
		}
		e.answers <- answer{pod.UID, err}
	}()
}

func (e *evictor) await() {
	timer := e.Clock.NewTimer(patience)
	defer timer.Stop()
	for len(e.open) > 0 {
		select {
		case a := <-e.answers:
			e.take(a)
		case <-timer.C():
			return
		}
	}
}

func (e *evictor) take(a answer) {
	delete(e.open, a.pod)
	if !errors.Is(a.err, context.Canceled) {
		e.last[a.pod] = e.failed.judge(a.pod, a.err, e.Clock.Now())
		e.forbidden = e.last[a.pod].kind == facts.EvictionForbidden
	}
}

// recall cancels the open evictions, so that none that a webhook holds up goes through later.
func (e *evictor) recall() {
	for _, cancel := range e.open {
		cancel()
	}
	for len(e.open) > 0 {
		e.take(<-e.answers)
	}
}

// holdOn goes by the last answer, even while the next is awaited: each new wording would be a write to the Node.
func (e *evictor) holdOn(pod kube.PodRef) hold {
	if why, answered := e.last[pod.UID]; answered && why.kind != facts.EvictionForbidden {
		return why
	}
	return hold{kind: facts.EvictionUnanswered}
}

// keepOnly forgets the other pods, and takes back their open evictions: one may have been given protection since.
func (e *evictor) keepOnly(pods []kube.PodRef) {
	there := map[types.UID]bool{}
	for _, pod := range pods {
		there[pod.UID] = true
	}
	for uid, cancel := range e.open {
		if !there[uid] {
			cancel()
		}
	}
	maps.DeleteFunc(e.last, func(uid types.UID, _ hold) bool { return !there[uid] })
	maps.DeleteFunc(e.failed, func(uid types.UID, _ failure) bool { return !there[uid] })
}
