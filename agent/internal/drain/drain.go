// Package drain evicts a node's pods. It stores nothing: each round starts from
// the pods that are there, so a restart resumes where the last round ended.
package drain

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/agent/internal/sleep"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/plan/stage"
)

const (
	// longestPause is the most time between two rounds.
	longestPause = 15 * time.Second
	// busyPause is the most unless the drain only waits for protected pods, which can take days.
	busyPause = 5 * time.Second
)

// newPauses returns the pauses between rounds, which grow while nothing changes.
func newPauses() wait.Backoff {
	return wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: 10, Cap: longestPause}
}

// pauseAfter returns the longest pause after a round that came this far.
func pauseAfter(progress facts.Drain) time.Duration {
	protected := false
	for _, pods := range progress.Left {
		switch {
		case pods.Protected():
			protected = true
		case !slices.Contains([]facts.Hold{facts.Critical, facts.Unmanaged, facts.EmptyDir, facts.WouldReturn, facts.Overdue}, pods.Hold):
			return busyPause // a pod is on its way out, or its eviction is to be tried again
		}
	}
	if protected {
		return longestPause
	}
	return busyPause
}

// Options say which pods to evict, and how.
type Options struct {
	Client *kube.Client
	Node   string
	Order  stage.DrainOrder
	// LiveWants returns what is wanted of the Node as the API server has it now.
	LiveWants func(context.Context) (stage.Wants, error)
	Log       *slog.Logger
	Clock     clock.Clock
}

// Run evicts the pods until they are gone or ctx ends, and reports each step forward.
func Run(ctx context.Context, o Options, report func(facts.Fact[facts.Drain])) {
	var last facts.Drain
	e := newEvictor(o)
	defer e.recall()
	for pauses, failing := newPauses(), false; ; {
		progress, err := o.round(ctx, e)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errNotWanted): // the loop is about to stop this drain, or to repair a mark
			progress, err = last, nil
		case err != nil && !failing: // once, since an outage has many wordings
			report(facts.Fail[facts.Drain](err))
		case err == nil && !reflect.DeepEqual(progress, last):
			report(facts.Of(progress))
			pauses = newPauses()
		}
		if last, failing = progress, err != nil; progress.Done || !sleep.For(ctx, o.Clock, min(pauses.Step(), pauseAfter(progress))) {
			return
		}
	}
}

// round asks once for the eviction of each pod that may go.
func (o Options) round(ctx context.Context, e *evictor) (facts.Drain, error) {
	found, err := o.pods(ctx)
	free, left := found.split()
	if apierrors.IsForbidden(err) {
		return facts.Drain{Left: []facts.HeldPods{{Hold: facts.ListForbidden}}}, nil
	}
	if err == nil {
		err = e.evict(ctx, free)
	}
	if err != nil {
		e.recall()
		return facts.Drain{}, err
	}
	if e.forbidden {
		return facts.Drain{Left: []facts.HeldPods{{Hold: facts.EvictionForbidden}}}, nil
	}
	for _, pod := range free {
		left.add(e.holdOn(pod), pod)
	}
	progress := left.progress()
	if progress.Done {
		progress.KeptVolumes = found.keptVolumes
	}
	return progress, nil
}

// pods returns the census of the node's pods.
func (o Options) pods(ctx context.Context) (found *census, err error) {
	// Each list costs more than the one before, and is read only if that one is empty.
	for _, query := range []kube.PodQuery{
		{Node: o.Node, Freshness: kube.Cached},
		{Node: o.Node, Freshness: kube.Cached, WithFinished: true},
		{Node: o.Node, Freshness: kube.Latest}, // the cache may lack a pod that has just come
	} {
		found = newCensus(o.Order)
		err = o.Client.EachPod(ctx, query, func(pod *corev1.Pod) { found.add(pod, o.Clock.Now()) })
		if err != nil || len(found.ordinary)+len(found.critical)+len(found.held) > 0 {
			break
		}
	}
	return found, err
}
