package main

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodemark/nodemark/test/chaos/checker"
)

func (m *member) podMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: m.Name, Labels: map[string]string{"app": m.Name}}
}

// setUpPod gives a guarded node a running pod that its disruption budget never lets go, so that each drain keeps asking.
func (m *member) setUpPod(ctx context.Context) error {
	meta := m.podMeta()
	if _, err := m.Client.CoreV1().ServiceAccounts(m.run.name).Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{}); err != nil || !m.guarded {
		return err
	}
	budget := policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}, MaxUnavailable: new(intstr.FromInt32(0))}
	if _, err := m.Client.PolicyV1().PodDisruptionBudgets(m.run.name).Create(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: budget}, metav1.CreateOptions{}); err != nil {
		return err
	}
	return m.addPod(ctx)
}

// schedulePod puts the pod back on a node that reboots, if that is in service.
func schedulePod(ctx context.Context, m *member, _ roll) error {
	if !m.reboots {
		return nil
	}
	m.run.writing.RLock()
	defer m.run.writing.RUnlock()
	m.scheduling.Lock()
	defer m.scheduling.Unlock()
	node, err := m.Get(ctx)
	if err != nil || !slices.Contains([]string{"", "pending"}, node.Labels[checker.StateKey]) {
		return err
	}
	if err := m.addPod(ctx); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// hasPod is false also while the API server is down.
func (m *member) hasPod(ctx context.Context) bool {
	_, err := m.Client.CoreV1().Pods(m.run.name).Get(ctx, m.Name, metav1.GetOptions{})
	return err == nil
}

// addPod gives the pod no grace period, since no kubelet would end it.
func (m *member) addPod(ctx context.Context) error {
	meta := m.podMeta()
	meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "app", UID: "app", Controller: new(true)}}
	spec := corev1.PodSpec{
		NodeName: m.Name, ServiceAccountName: m.Name, TerminationGracePeriodSeconds: new(int64(0)),
		Containers: []corev1.Container{{Name: "main", Image: "none"}},
	}
	pods := m.Client.CoreV1().Pods(m.run.name)
	pod, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
