package drain

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/plan/stage"
)

// The annotations with which a pod asks other tools to let it finish.
const (
	doNotDisrupt = "karpenter.sh/do-not-disrupt"
	doNotEvict   = "karpenter.sh/do-not-evict" // before Karpenter 1.0
	safeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// protection returns the reason to leave a pod to finish, if there is one.
func protection(pod *corev1.Pod, order stage.DrainOrder, now time.Time) (why hold, protected bool) {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch key := protectingAnnotation(pod, now); {
	case order.Preempted:
		return hold{}, false
	case order.Wait.DoNotDisrupt && key != "":
		return hold{facts.DoNotDisrupt, key + "=" + pod.Annotations[key]}, true
	case order.Wait.Jobs && owner != nil && owner.Kind == "Job":
		return hold{kind: facts.RunningJob}, true
	case selects(order.WaitSelector, pod):
		return hold{facts.WaitSelected, string(order.WaitSelector)}, true
	}
	return hold{}, false
}

// protectingAnnotation returns the key of an annotation that protects the pod now, or "".
func protectingAnnotation(pod *corev1.Pod, now time.Time) string {
	switch value := pod.Annotations[doNotDisrupt]; {
	case value == "true", youngerThan(pod, value, now):
		return doNotDisrupt
	case pod.Annotations[doNotEvict] == "true":
		return doNotEvict
	// Many servers have this one only to stop a scale-down, and they never finish.
	case pod.Annotations[safeToEvict] == "false" && pod.Spec.RestartPolicy != corev1.RestartPolicyAlways:
		return safeToEvict
	}
	return ""
}

// youngerThan counts from the pod's start. As with Karpenter, a text that is no duration above 0 protects nothing.
func youngerThan(pod *corev1.Pod, duration string, now time.Time) bool {
	limit, err := time.ParseDuration(duration)
	started := pod.Status.StartTime
	return err == nil && limit > 0 && (started == nil || now.Sub(started.Time) < limit)
}
