package kube

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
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
	onNode := fields.OneTermEqualSelector("spec.nodeName", node)
	own := cache.NewListWatchFromClient(c.core, "pods", namespace, onNode)
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// No retries: after etcd has been restored, they would use up the time before the reflector
			// has heard that the version it asks for is too new.
			options.FieldSelector = onNode.String()
			list, err := c.core.Get().Namespace(namespace).Resource("pods").VersionedParams(&options, c.params).
				MaxRetries(0).Timeout(requestTimeout).Do(ctx).Get()
			if err != nil {
				report(nil, err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			stream, err := own.WatchWithContext(ctx, options)
			if err == nil {
				if s.watchErr != nil && options.SendInitialEvents == nil {
					defer s.publish()
				}
				s.watchErr = nil
				return stream, nil
			}
			// After a watch with initial events, which an older server refuses, the reflector lists, and that tells.
			if options.SendInitialEvents == nil {
				s.watchErr = err
				s.publish()
			}
			return nil, forceList(err) // after a resumed watch, what is held now would pass for news
		},
	}
	cache.NewReflectorWithOptions(source, &corev1.Pod{}, s, cache.ReflectorOptions{Name: "daemon pods", Backoff: reconnect()}).RunWithContext(ctx)
}

// daemonPodStore keeps a few bytes of each pod. Only the reflector's goroutine uses it.
type daemonPodStore struct {
	report func([]DaemonPod, error)
	pods   map[string]DaemonPod
	// watchErr outlasts a list that succeeds, since nothing would keep that list true.
	watchErr error
}

func (s *daemonPodStore) publish() {
	if s.watchErr != nil {
		s.report(nil, s.watchErr)
		return
	}
	var pods []DaemonPod
	for _, name := range slices.Sorted(maps.Keys(s.pods)) {
		pods = append(pods, s.pods[name])
	}
	s.report(pods, nil)
}

func (s *daemonPodStore) put(pod *corev1.Pod) {
	delete(s.pods, pod.Name)
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.APIVersion != "apps/v1" || owner.Kind != "DaemonSet" {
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

func (s *daemonPodStore) Add(object any) error { return s.Update(object) }

func (s *daemonPodStore) Update(object any) error {
	s.put(object.(*corev1.Pod))
	s.publish()
	return nil
}

func (s *daemonPodStore) Delete(object any) error {
	delete(s.pods, object.(*corev1.Pod).Name)
	s.publish()
	return nil
}

func (s *daemonPodStore) Replace(objects []any, _ string) error {
	s.pods = map[string]DaemonPod{}
	for _, object := range objects {
		s.put(object.(*corev1.Pod))
	}
	s.publish()
	return nil
}

func (*daemonPodStore) Resync() error { return nil }
