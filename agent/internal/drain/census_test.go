package drain

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/plan/stage"
)

// newPod returns a ReplicaSet's pod that started an hour ago.
func newPod(name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyAlways},
		Status:     corev1.PodStatus{StartTime: new(metav1.NewTime(time.Now().Add(-time.Hour)))},
	}
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}}
	for _, change := range changes {
		change(pod)
	}
	return pod
}

func annotated(key, value string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Annotations = map[string]string{key: value} }
}

func deleted(ago time.Duration) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(time.Now().Add(-ago))) }
}

func ofAJob(pod *corev1.Pod) {
	pod.OwnerReferences[0].Kind, pod.Spec.RestartPolicy = "Job", corev1.RestartPolicyOnFailure
}

func unmanaged(pod *corev1.Pod) { pod.OwnerReferences = nil }

func unstarted(pod *corev1.Pod) { pod.Status.StartTime = nil }

func TestWhichPodsAreLeftToFinish(t *testing.T) {
	usual := stage.DrainOrder{Wait: config.DrainWait{DoNotDisrupt: true}}
	jobs := stage.DrainOrder{Wait: config.DrainWait{Jobs: true}}
	selected := stage.DrainOrder{WaitSelector: "app in (train,tune)"}
	for name, tc := range map[string]struct {
		order stage.DrainOrder
		pod   *corev1.Pod
		want  facts.Hold
	}{
		"plain":                   {usual, newPod("a"), ""},
		"true":                    {usual, newPod("a", annotated(doNotDisrupt, "true")), facts.DoNotDisrupt},
		"true, switched off":      {jobs, newPod("a", annotated(doNotDisrupt, "true")), ""},
		"true, no controller":     {usual, newPod("a", annotated(doNotDisrupt, "true"), unmanaged), facts.DoNotDisrupt},
		"true, deleted":           {usual, newPod("a", annotated(doNotDisrupt, "true"), deleted(0)), facts.Terminating},
		"false":                   {usual, newPod("a", annotated(doNotDisrupt, "false")), ""},
		"time left":               {usual, newPod("a", annotated(doNotDisrupt, "61m")), facts.DoNotDisrupt},
		"time is up":              {usual, newPod("a", annotated(doNotDisrupt, "59m")), ""},
		"not started":             {usual, newPod("a", annotated(doNotDisrupt, "1s"), unstarted), facts.DoNotDisrupt},
		"not started, no time":    {usual, newPod("a", annotated(doNotDisrupt, "0s"), unstarted), ""},
		"the older key":           {usual, newPod("a", annotated(doNotEvict, "true")), facts.DoNotDisrupt},
		"autoscaler's, can end":   {usual, newPod("a", annotated(safeToEvict, "false"), ofAJob), facts.DoNotDisrupt},
		"autoscaler's, a server":  {usual, newPod("a", annotated(safeToEvict, "false")), ""},
		"autoscaler's, safe":      {usual, newPod("a", annotated(safeToEvict, "true"), ofAJob), ""},
		"a Job's, by default":     {usual, newPod("a", ofAJob), ""},
		"a Job's":                 {jobs, newPod("a", ofAJob), facts.RunningJob},
		"no Job's, no controller": {jobs, newPod("a", unmanaged), facts.Unmanaged},
		"selected":                {selected, newPod("tune"), facts.WaitSelected},
		"not selected":            {selected, newPod("web"), ""},
	} {
		why, _ := holdOn(tc.pod, tc.order, time.Now())
		if why.kind != tc.want {
			t.Errorf("%s: the hold is %q, want %q", name, why.kind, tc.want)
		}
		if pods := (facts.HeldPods{Hold: why.kind}); pods.Protected() && pods.Stuck() {
			t.Errorf("%s: a wait counts as stuck", name)
		}
		tc.order.Preempted = true
		if why, _ := holdOn(tc.pod, tc.order, time.Now()); (facts.HeldPods{Hold: why.kind}).Protected() {
			t.Errorf("%s: under preemption the hold is %q", name, why.kind)
		}
	}
}

func TestCriticalPodsGoLast(t *testing.T) {
	critical := func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-cluster-critical" }
	protected := annotated(doNotDisrupt, "true")
	for name, tc := range map[string]struct {
		other     *corev1.Pod
		preempted bool
		evicted   string
		left      int
	}{
		"ordinary":               {newPod("web"), false, "[n/web]", 1},
		"terminating":            {newPod("web", deleted(0)), false, "[]", 2},
		"protected":              {newPod("web", protected), false, "[]", 2},
		"stuck":                  {newPod("web", unmanaged), false, "[]", 2},
		"overdue":                {newPod("web", deleted(time.Hour)), false, "[n/dns]", 1},
		"skipped":                {newPod("cache", protected), false, "[n/dns]", 0},
		"critical and protected": {newPod("csi", critical, protected), false, "[n/dns]", 1},
		"protected, preempted":   {newPod("web", protected), true, "[n/web n/dns]", 0},
		"skipped, preempted":     {newPod("cache"), true, "[n/dns]", 0},
	} {
		c := newCensus(stage.DrainOrder{Wait: config.DrainWait{DoNotDisrupt: true}, SkipSelector: "app=cache", Preempted: tc.preempted})
		c.add(newPod("dns", critical), time.Now())
		c.add(tc.other, time.Now())
		if free, held := c.split(); fmt.Sprint(free) != tc.evicted || len(held) != tc.left {
			t.Errorf("beside a pod that is %s: evicts %v and leaves %v", name, free, held)
		}
	}
}

func TestOnlyAWaitForProtectedPodsSlowsTheRounds(t *testing.T) {
	for _, tc := range []struct {
		holds []facts.Hold
		want  time.Duration
	}{
		{[]facts.Hold{facts.DoNotDisrupt}, longestPause},
		{[]facts.Hold{facts.EmptyDir, facts.RunningJob, facts.Critical}, longestPause},
		{[]facts.Hold{facts.WaitSelected, facts.DisruptionBudget}, busyPause},
		{[]facts.Hold{facts.DoNotDisrupt, facts.Terminating}, busyPause},
		{[]facts.Hold{facts.Unmanaged}, busyPause},
		{nil, busyPause},
	} {
		left := remainder{}
		for _, kind := range tc.holds {
			left[hold{kind: kind}] = []string{"n/a"}
		}
		if got := pauseAfter(left.progress()); got != tc.want {
			t.Errorf("%v: got %v, want %v", tc.holds, got, tc.want)
		}
	}
}
