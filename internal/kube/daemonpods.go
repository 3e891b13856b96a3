package kube

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// DaemonPod is the state of a pod that a DaemonSet controls.
type DaemonPod struct {
	Name               string
	Owner              string // the DaemonSet's name
	OwnerUID           types.UID
	Ready, Terminating bool
	// Started is when the oldest of its running containers started. It is set if the pod is Ready.
	Started time.Time
}

// WatchDaemonPods follows the DaemonSets' pods in one namespace on one node until ctx ends, through
// any outage. Whenever there is news it reports them all, sorted by name, or why they are not known.
func (c *Client) WatchDaemonPods(ctx context.Context, namespace, node string, report func([]DaemonPod, error)) {
	s := &daemonPodStore{report: report}
	reflector[corev1.Pod, *corev1.Pod]{
		namespace: namespace, resource: "pods", fieldSelector: onNode(node), freshness: Cached, trim: trimDaemonPod,
		onList: s.replace, onChange: s.change, onError: s.setErr, onWatch: func() { s.setErr(nil) },
	}.run(ctx, c)
}

// trimDaemonPod keeps what put reads, and nothing of a pod that is no DaemonSet's.
func trimDaemonPod(pod *corev1.Pod) *corev1.Pod {
	if daemonSetOf(pod) == nil {
		return nil
	}
	pod.Spec, pod.Annotations, pod.Labels, pod.ManagedFields = corev1.PodSpec{}, nil, nil, nil
	return pod
}

func daemonSetOf(pod *corev1.Pod) *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.APIVersion == "apps/v1" && owner.Kind == "DaemonSet" {
		return owner
	}
	return nil
}

// daemonPodStore keeps a few bytes of each pod.
type daemonPodStore struct {
	report func([]DaemonPod, error)
	pods   map[string]DaemonPod
	// err stands until a watch opens, since without one a list goes stale.
	err error
}

func (s *daemonPodStore) setErr(err error) {
	if err != nil || s.err != nil {
		s.err = err
		s.publish()
	}
}

func (s *daemonPodStore) replace(pods []*corev1.Pod) {
	s.pods = map[string]DaemonPod{}
	for _, pod := range pods {
		s.put(pod)
	}
	s.publish()
}

func (s *daemonPodStore) change(pod *corev1.Pod, deleted bool) {
	if delete(s.pods, pod.Name); !deleted {
		s.put(pod)
	}
	s.publish()
}

func (s *daemonPodStore) publish() {
	if s.err != nil {
		s.report(nil, s.err)
		return
	}
	var pods []DaemonPod
	for _, name := range slices.Sorted(maps.Keys(s.pods)) {
		pods = append(pods, s.pods[name])
	}
	s.report(pods, nil)
}

func (s *daemonPodStore) put(pod *corev1.Pod) {
	owner := daemonSetOf(pod)
	if owner == nil {
		return
	}
	p := DaemonPod{Name: pod.Name, Owner: owner.Name, OwnerUID: owner.UID, Terminating: pod.DeletionTimestamp != nil}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			p.Ready, p.Started = true, startOf(pod, c)
		}
	}
	s.pods[pod.Name] = p
}

// startOf prefers the containers' own times. A pod outlives a reboot, and so may its Ready condition.
func startOf(pod *corev1.Pod, ready corev1.PodCondition) time.Time {
	var starts []time.Time
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Running != nil {
			starts = append(starts, c.State.Running.StartedAt.Time)
		}
	}
	switch {
	case len(starts) > 0:
		return slices.MinFunc(starts, time.Time.Compare)
	case pod.Status.StartTime != nil:
		return pod.Status.StartTime.Time
	case !ready.LastTransitionTime.IsZero():
		return ready.LastTransitionTime.Time
	default:
		return pod.CreationTimestamp.Time
	}
}
