package drain

import (
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/plan/stage"
)

// overdueAfter is how long past its grace period a pod may take before a person should look.
const overdueAfter = 5 * time.Minute

// hold is why a pod is still on the node.
type hold struct {
	kind facts.Hold
	// detail is as in [facts.HeldPods].
	detail string
}

// stays reports whether a drain leaves the pod alone: it would come straight back, or has nothing left to stop.
func stays(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return static || owner != nil && owner.Kind == "DaemonSet" || finished(pod) && !awaitsKubelet(pod)
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// awaitsKubelet reports whether a finished pod will go as soon as the kubelet has unmounted its volumes.
// One with a finalizer goes when its controller says so, which has nothing to do with this node.
func awaitsKubelet(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && len(pod.Finalizers) == 0
}

// holdOn returns the reason not to ask for a pod's eviction, if there is one.
func holdOn(pod *corev1.Pod, order stage.DrainOrder, now time.Time) (why hold, held bool) {
	switch why, protected := protection(pod, order, now); {
	case pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) > overdueAfter:
		return hold{kind: facts.Overdue}, true
	case pod.DeletionTimestamp != nil:
		return hold{kind: facts.Terminating}, true
	case protected: // before those that need a person: a pod that finishes loses nothing
		return why, true
	case !order.Allow.Unmanaged && metav1.GetControllerOf(pod) == nil:
		return hold{kind: facts.Unmanaged}, true
	case !order.Allow.EmptyDir && !order.Preempted && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }):
		return hold{kind: facts.EmptyDir}, true
	case pod.CreationTimestamp.After(order.Since) && toleratesAll(pod, order.Taints):
		return hold{kind: facts.WouldReturn}, true // and so would each pod that replaced it
	}
	return hold{}, false
}

func toleratesAll(pod *corev1.Pod, taints []corev1.Taint) bool {
	for _, taint := range taints {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == "" || t.Key == taint.Key) && (t.Effect == "" || t.Effect == taint.Effect) &&
				(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value)
		}) {
			return false
		}
	}
	return true
}

// holdAfter reads the answer to an eviction.
func holdAfter(err error) hold {
	if err == nil || apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return hold{kind: facts.Terminating} // until a list shows that it is gone
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return hold{kind: facts.EvictionRetrying}
	}
	if cause, ok := apierrors.StatusCause(err, "DisruptionBudget"); ok {
		return hold{facts.DisruptionBudget, budgetName(cause.Message)}
	}
	switch message := status.ErrStatus.Message; {
	case apierrors.IsForbidden(err) && strings.Contains(message, `cannot create resource "pods/eviction"`):
		return hold{kind: facts.EvictionForbidden}
	case apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsInvalid(err),
		strings.Contains(message, "more than one PodDisruptionBudget"):
		return hold{facts.EvictionRefused, message}
	}
	return hold{kind: facts.EvictionRetrying}
}

// budgetName leaves out the counts in the API server's words, which change while the wait is the same.
func budgetName(message string) string {
	rest, ok := strings.CutPrefix(message, "The disruption budget ")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, " ")
	return name
}
