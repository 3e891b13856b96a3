package drain

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/plan/stage"
	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/state"
)

// told is what people are told of a drain.
type told struct {
	waitsFor string
	stuck    bool
}

func tell(left remainder) told {
	blockers := []state.Blocker{{Kind: state.OnPods, Pods: left.progress().Left}}
	return told{strings.TrimPrefix(report.Blockers(blockers), "its pods to leave: "), len(report.Stuck(blockers)) > 0}
}

func TestAReportNamesAFewPodsInAFixedOrder(t *testing.T) {
	left := remainder{{kind: facts.Terminating}: {"z/z"}}
	for i := 200; i > 100; i-- {
		why := hold{facts.DisruptionBudget, fmt.Sprint("b", min(i, 105))}
		left[why] = append(left[why], fmt.Sprint("shop/web-", i))
	}
	left[hold{facts.DisruptionBudget, "a"}] = []string{"n/5", "n/4", "n/3", "n/2", "n/1"}
	want := told{waitsFor: "n/1, n/2, n/3 and 2 more (held by the disruption budget a); shop/web-101 (held by the disruption budget b101); " +
		"shop/web-102 (held by the disruption budget b102); shop/web-103 (held by the disruption budget b103); and 98 more"}
	if got := tell(left); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAPodThatWillNotEndNeedsAPerson(t *testing.T) {
	deadline := metav1.Now()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &deadline}}
	for late, stuck := range map[time.Duration]bool{time.Minute: false, time.Hour: true} {
		why, _ := holdOn(pod, stage.DrainOrder{}, deadline.Add(late))
		if got := tell(remainder{why: {"a/b"}}); got.stuck != stuck {
			t.Errorf("%v after its grace period: %+v", late, got)
		}
	}
}

func TestPassingFailuresAllReadTheSame(t *testing.T) {
	for _, err := range []error{
		errors.New("read tcp 127.0.0.1:40123: connection reset by peer"),
		apierrors.NewTooManyRequests("the server is busy", 1),
		apierrors.NewInternalError(errors.New("etcd is down")),
		apierrors.NewConflict(corev1.Resource("pods"), "web", errors.New("another UID")),
	} {
		if got := holdAfter(err); got != (hold{kind: facts.EvictionRetrying}) {
			t.Errorf("%v reads as %q", err, got)
		}
	}
}

func TestAFailureThatLastsIsNamedOnceAndNeedsAPerson(t *testing.T) {
	f, start := failures{}, time.Now()
	brief := told{waitsFor: "a/b (eviction failed and will be tried again)"}
	persistent := told{waitsFor: "a/b (eviction keeps failing: the webhook is busy)", stuck: true}
	for _, step := range []struct {
		after time.Duration
		err   error
		want  told
	}{
		{0, apierrors.NewInternalError(errors.New("no webhook")), brief},
		{failingAfter - 1, apierrors.NewInternalError(errors.New("no webhook")), brief},
		{failingAfter, fmt.Errorf("evict: %w", apierrors.NewTooManyRequests("the webhook is busy", 1)), persistent},
		{time.Hour, errors.New("other words"), persistent},
		{time.Hour, nil, told{waitsFor: "a/b (terminating)"}},
		{time.Hour, errors.New("anew"), brief},
	} {
		if got := tell(remainder{f.judge("uid", step.err, start.Add(step.after)): {"a/b"}}); got != step.want {
			t.Errorf("%v after %v: got %+v, want %+v", step.err, step.after, got, step.want)
		}
	}
}

func TestAPodThatTheSchedulerPutsBackNeedsAPerson(t *testing.T) {
	order := stage.DrainOrder{Since: time.Now(), Taints: []corev1.Taint{
		{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}, {Key: "ours", Value: "v", Effect: corev1.TaintEffectNoSchedule},
	}}
	all := corev1.Toleration{Operator: corev1.TolerationOpExists}
	cordon := corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists}
	for name, tc := range map[string]struct {
		created     time.Duration
		tolerations []corev1.Toleration
		stuck       bool
	}{
		"new, tolerates everything": {time.Second, []corev1.Toleration{all}, true},
		"new, tolerates each":       {time.Second, []corev1.Toleration{cordon, {Key: "ours", Value: "v"}}, true},
		"new, only the cordon":      {time.Second, []corev1.Toleration{cordon}, false},
		"new, another effect":       {time.Second, []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}}, false},
		"there before":              {-time.Second, []corev1.Toleration{all}, false},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Tolerations: tc.tolerations}}
		pod.CreationTimestamp.Time, pod.OwnerReferences = order.Since.Add(tc.created), []metav1.OwnerReference{{Controller: new(true)}}
		if why, held := holdOn(pod, order, order.Since); held != tc.stuck || held && why.kind != facts.WouldReturn {
			t.Errorf("%s: held is %t: %v", name, held, why)
		}
	}
}
