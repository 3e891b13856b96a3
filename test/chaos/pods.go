package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// addGuardedPod gives the node a running pod that its disruption budget never lets go, so that each drain keeps asking.
func (m *member) addGuardedPod(ctx context.Context) error {
	meta := metav1.ObjectMeta{Name: m.Name, Labels: map[string]string{"app": m.Name}}
	if _, err := m.Client.CoreV1().ServiceAccounts(m.run.name).Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{}); err != nil {
		return err
	}
	budget := policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}, MaxUnavailable: new(intstr.FromInt32(0))}
	if _, err := m.Client.PolicyV1().PodDisruptionBudgets(m.run.name).Create(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: budget}, metav1.CreateOptions{}); err != nil {
		return err
	}
	meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "app", UID: "app", Controller: new(true)}}
	spec := corev1.PodSpec{NodeName: m.Name, ServiceAccountName: m.Name, Containers: []corev1.Container{{Name: "main", Image: "none"}}}
	pods := m.Client.CoreV1().Pods(m.run.name)
	pod, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
