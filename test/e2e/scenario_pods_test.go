//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Selectors of the release's pods.
const (
	agentPods   = "app.kubernetes.io/component=agent"
	helperPods  = "app.kubernetes.io/component=nvml-helper"
	checkPods   = "app.kubernetes.io/component=check"
	cleanupPods = "app.kubernetes.io/component=cleanup"
)

// createPod makes an ordinary pod, which tolerates nothing, and returns its selector.
func (s *scenario) createPod(name string, nodeSelector map[string]string) string {
	s.Helper()
	_, err := s.client.CoreV1().Pods(s.namespace).Create(s.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"workload": name}},
		Spec: corev1.PodSpec{
			NodeSelector:                  nodeSelector,
			HostNetwork:                   true,
			TerminationGracePeriodSeconds: new(int64(1)),
			Containers:                    []corev1.Container{{Name: "idle", Image: "localhost/pause:e2e", ImagePullPolicy: corev1.PullNever}},
		},
	}, metav1.CreateOptions{})
	s.must(err)
	return "workload=" + name
}

// A podCheck says what is wrong with a pod, if anything.
type podCheck func(*corev1.Pod) error

// ready also wants that no container has crashed on the way.
func ready(pod *corev1.Pod) error {
	for _, container := range pod.Status.ContainerStatuses {
		if container.RestartCount > 0 {
			return fmt.Errorf("%s has restarted: %v", container.Name, container.LastTerminationState.Terminated)
		}
	}
	ok := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	return unless(ok && pod.DeletionTimestamp == nil, "%s is %s and not Ready", pod.Name, pod.Status.Phase)
}

// keptOffByTaint passes once the scheduler has tried the pod and given that reason.
func keptOffByTaint(pod *corev1.Pod) error {
	ok := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Reason == corev1.PodReasonUnschedulable && strings.Contains(c.Message, "untolerated taint")
	})
	return unless(ok && pod.Status.Phase == corev1.PodPending, "%s is %s: %v", pod.Name, pod.Status.Phase, pod.Status.Conditions)
}

// awaitPod returns the one pod that selector matches, once it passes check.
func (s *scenario) awaitPod(selector string, check podCheck) (pod *corev1.Pod) {
	s.Helper()
	s.eventually("the pod "+selector+" is as expected", func(ctx context.Context) error {
		pods, err := s.client.CoreV1().Pods(s.namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return err
		}
		if len(pods.Items) != 1 {
			return fmt.Errorf("there are %d such pods", len(pods.Items))
		}
		pod = &pods.Items[0]
		return check(pod)
	})
	return pod
}

func (s *scenario) awaitNoPods(selector string) {
	s.Helper()
	s.eventually(fmt.Sprintf("no pod matches %q", selector), func(ctx context.Context) error {
		pods, err := s.client.CoreV1().Pods(s.namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return err
		}
		return unless(len(pods.Items) == 0, "%d are left", len(pods.Items))
	})
}

// awaitReplacement runs action, and returns once another pod is ready in place of the present one.
func (s *scenario) awaitReplacement(selector string, action func()) {
	s.Helper()
	old := s.awaitPod(selector, ready)
	action()
	s.awaitPod(selector, func(pod *corev1.Pod) error {
		if pod.UID == old.UID {
			return fmt.Errorf("it is still %s", old.Name)
		}
		return ready(pod)
	})
}

// deletePod returns once its DaemonSet has replaced it.
func (s *scenario) deletePod(selector string) {
	s.Helper()
	s.awaitReplacement(selector, func() {
		s.must(s.client.CoreV1().Pods(s.namespace).DeleteCollection(s.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: selector}))
	})
}
