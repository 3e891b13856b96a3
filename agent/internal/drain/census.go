package drain

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/plan/stage"
)

// census sorts the pods of one list into those to evict now and those to leave for later.
type census struct {
	order stage.DrainOrder
	// ordinary and critical have nothing of their own to hold them.
	ordinary, critical []kube.PodRef
	held               remainder
	// ordinaryLeft is set while a pod runs that may need the critical ones.
	ordinaryLeft bool
	keptVolumes  int
}

func newCensus(order stage.DrainOrder) *census { return &census{order: order, held: remainder{}} }

func (c *census) add(pod *corev1.Pod, now time.Time) {
	if stays(pod) || selects(c.order.SkipSelector, pod) {
		c.keptVolumes += claims(pod)
		return
	}
	ref := kube.PodRef{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
	why, held := holdOn(pod, c.order, now)
	switch {
	case held:
		c.held.add(why, ref)
	case isCritical(pod):
		c.critical = append(c.critical, ref)
	default:
		c.ordinary = append(c.ordinary, ref)
	}
	if !isCritical(pod) && why.kind != facts.Overdue {
		c.ordinaryLeft = true
	}
}

// split returns the pods to evict now, in order, and the others. It is called once, after the last add.
func (c *census) split() (free []kube.PodRef, held remainder) {
	// A preempted machine may be gone before its last ordinary pod is.
	if c.order.Preempted || !c.ordinaryLeft {
		return append(c.ordinary, c.critical...), c.held
	}
	for _, pod := range c.critical {
		c.held.add(hold{kind: facts.Critical}, pod)
	}
	return c.ordinary, c.held
}

func selects(selector config.Selector, pod *corev1.Pod) bool {
	if selector == "" {
		return false
	}
	parsed, err := labels.Parse(string(selector))
	return err == nil && parsed.Matches(labels.Set(pod.Labels))
}

func isCritical(pod *corev1.Pod) bool {
	return pod.Spec.PriorityClassName == "system-cluster-critical" || pod.Spec.PriorityClassName == "system-node-critical"
}

// claims counts the persistent volumes that a pod keeps attached.
func claims(pod *corev1.Pod) (n int) {
	for _, v := range pod.Spec.Volumes {
		if (v.PersistentVolumeClaim != nil || v.Ephemeral != nil || v.ISCSI != nil || v.FC != nil) && !finished(pod) {
			n++
		}
	}
	return n
}
