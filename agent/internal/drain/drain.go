// Package drain evicts a node's pods. It stores nothing: each round starts from
// the pods that are there, so a restart resumes where the last round ended.
package drain

import (
	"context"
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

// newPauses returns the pauses between rounds, which grow while nothing changes.
func newPauses() wait.Backoff {
	return wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: 10, Cap: 5 * time.Second}
}

// Options say which pods to evict, and how.
type Options struct {
	Client *kube.Client
	Node   string
	Order  stage.DrainOrder
	Log    *slog.Logger
	Clock  clock.Clock
}

// Run evicts the pods until they are gone or ctx ends, and reports each step forward.
func Run(ctx context.Context, o Options, report func(facts.Fact[facts.Drain])) {
	var last facts.Drain
	failed := failures{}
	for pauses, failing := newPauses(), false; ; {
		progress, err := o.round(ctx, failed)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !failing: // once, since an outage has many wordings
			report(facts.Fail[facts.Drain](err))
		case err == nil && !reflect.DeepEqual(progress, last):
			report(facts.Of(progress))
			pauses = newPauses()
		}
		if last, failing = progress, err != nil; progress.Done || !sleep.For(ctx, o.Clock, pauses.Step()) {
			return
		}
	}
}

// round asks once for the eviction of each pod that may go.
func (o Options) round(ctx context.Context, failed failures) (facts.Drain, error) {
	pods, err := o.pods(ctx, kube.Cached)
	if err == nil && len(pods) == 0 {
		pods, err = o.pods(ctx, kube.Latest) // the cache may lack a pod that has just come
	}
	if apierrors.IsForbidden(err) {
		return facts.Drain{Left: []facts.HeldPods{{Hold: facts.ListForbidden}}}, nil
	}
	if err != nil {
		return facts.Drain{}, err
	}

	failed.keepOnly(pods)
	left := remainder{}
	for _, pod := range pods {
		why, held := holdOn(&pod, o.Order, o.Clock.Now())
		if !held {
			why = failed.judge(pod.UID, o.evict(ctx, &pod), o.Clock.Now())
		}
		if why.kind == facts.EvictionForbidden {
			return facts.Drain{Left: []facts.HeldPods{{Hold: facts.EvictionForbidden}}}, nil
		}
		left[why] = append(left[why], pod.Namespace+"/"+pod.Name)
	}
	return left.progress(), ctx.Err()
}

// pods returns those that have to go.
func (o Options) pods(ctx context.Context, freshness kube.Freshness) ([]corev1.Pod, error) {
	pods, err := o.Client.PodsToDrain(ctx, o.Node, freshness)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return stays(&pod) }), err
}

func (o Options) evict(ctx context.Context, pod *corev1.Pod) error {
	err := o.Client.Evict(ctx, pod)
	if err == nil {
		o.Log.Info("evicted a pod", "namespace", pod.Namespace, "pod", pod.Name)
	} else {
		o.Log.Debug("could not evict a pod", "error", err)
	}
	return err
}
