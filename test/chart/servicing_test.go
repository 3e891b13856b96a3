package chart

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/state"
)

const workloads = metav1.NamespaceDefault

// addWorkload makes a pod that has a controller, and goes at once when it is evicted.
func (s site) addWorkload(t *testing.T, name, node string) {
	t.Helper()
	_, err := s.Client.CoreV1().ServiceAccounts(workloads).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	must(t, err)
	_, err = s.Client.CoreV1().Pods(workloads).Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:            name,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: name, UID: "1", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			NodeName: node, ServiceAccountName: name, TerminationGracePeriodSeconds: new(int64(0)),
			Containers: []corev1.Container{{Name: "main", Image: "none"}},
		},
	}, metav1.CreateOptions{})
	must(t, err)
}

func TestTheAgentsTokenEvictsOnlyFromItsOwnNode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.install(t, "drain: {enabled: true}")
	agent, unbound := kubernetes.NewForConfigOrDie(s.agent(t)), kubernetes.NewForConfigOrDie(s.as(t, release, nil))
	for name, node := range map[string]string{"here": ownNode, "there": otherNode, "nowhere": ""} {
		s.addWorkload(t, name, node)
	}
	labelled := map[string]string{"nodemark.io/drain": "true"}
	evict := func(client kubernetes.Interface, pod string, labels map[string]string) error {
		return client.CoreV1().Pods(workloads).EvictV1(t.Context(), &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Name: pod, Labels: labels},
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		})
	}
	const elsewhere = "evict only from the Node that its pod runs on"
	eventually(t, func() error { return isForbidden(evict(agent, "there", nil), "must have the label") })
	for _, pod := range []string{"there", "nowhere"} {
		eventually(t, func() error { return isForbidden(evict(agent, pod, labelled), elsewhere) })
		eventually(t, func() error { return isForbidden(evict(unbound, pod, labelled), elsewhere) })
		must(t, evict(s.Client, pod, nil))
		must(t, evict(s.Client, pod, labelled))
	}
	must(t, evict(agent, "here", labelled))
	if err := evict(agent, "gone", labelled); !apierrors.IsNotFound(err) {
		t.Errorf("evicting a pod that has gone: got %v, want NotFound", err)
	}
}

func TestTheRealAgentServicesItsNodeWithinItsRights(t *testing.T) {
	t.Parallel()
	s, k := newSite(t), newKubelet(t)
	const values = `
cloud: off
httpAddr: off
nvml: {enabled: false}
compat: [nfd, autoscaler]
gpu: {faultTaint: "example.com/fault:NoSchedule"}
detectInterval: 100ms
readiness: {gates: ["daemonset:nodemark-system/nodemark-nvml"]}
maintenance: {signals: ["reboot-required:drain"], maxNodes: 1, settle: off}
drain: {enabled: true, allow: [unmanaged]}
rules: [{name: a, startupTaints: {example.com/wait: ["file:/run/never"]}}]`
	s.edit(t, taint("example.com/wait:NoSchedule"), func(n *corev1.Node) { n.Spec.ProviderID = "aws:///i-1" })
	s.addWorkload(t, "here", ownNode)
	s.install(t, values)
	k.syncRules(t, render(t, values))
	stop := k.startAgent(t, s)
	s.awaitMarks(t, "feature.node.kubernetes.io/pci-10de.present=true", "k8s.amazonaws.com/accelerator=nvidia-t4")
	// Only an agent that may ask can know that this DaemonSet does not exist.
	s.awaitEvent(t, "reason=GateBroken", "nodemark-nvml")

	must(t, os.WriteFile(filepath.Join(k.hostRoot, "run", "reboot-required"), nil, 0o600))
	s.awaitMarks(t, marks.ServicingSignal+"=reboot-required", marks.MaintenanceState+"=draining", "status-taint.cluster-autoscaler.kubernetes.io/nodemark:NoSchedule")
	eventually(t, func() error {
		if _, err := s.Client.CoreV1().Pods(workloads).Get(t.Context(), "here", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the pod has not been evicted: %s", marks.Condition(s.node(t, ownNode), marks.ConditionMaintenance).Message)
		}
		return nil
	})

	must(t, fakehost.PlainServer().Write(k.hostRoot))
	s.awaitMarks(t, "example.com/fault:NoSchedule", "example.com/wait:NoSchedule")
	stop()
	s.uninstall(t, k)
	s.awaitMarks(t, "-example.com/", "-status-taint", "-"+marks.ServicingSignal, "-"+marks.MaintenanceState, "-"+exclusion, marks.GPUType+"=t4")
}

func TestTheRealAgentTakesASlotOfEachBudgetAndNamesTheChartsValues(t *testing.T) {
	t.Parallel()
	s, k := newSite(t), newKubelet(t)
	const values = `
cloud: off
httpAddr: off
nvml: {enabled: false}
maintenance: {maxNodes: 50%, settle: off, action: drain, gates: {start: ["condition:Go"]}}
drain: {enabled: true}
rules: [{name: web, maintenance: {maxNodes: 1, pendingTaint: "example.com/next:PreferNoSchedule"}}]`
	s.edit(t, label("node-role.kubernetes.io/control-plane", ""), annotate(ownersRequest, "true"))
	s.addWorkload(t, "here", ownNode)
	s.install(t, values)
	k.syncRules(t, render(t, values))
	k.startAgent(t, s)
	s.awaitMarks(t, marks.MaintenanceGroup+"=web", marks.MaintenanceState+"=pending", "example.com/next:PreferNoSchedule")

	must(t, patchCondition(t, s.Client, `{"type":"Go","status":"True"}`))
	s.awaitMarks(t, marks.MaintenanceState+"=draining", "-example.com/next")
	leases, err := s.Client.CoordinationV1().Leases(namespace).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	equal(t, "Leases", len(leases.Items), 3)

	const advice = "add unmanaged to drain.allow"
	s.awaitEvent(t, "reason=DrainBlocked", advice)
	eventually(t, func() error {
		if said := report.Blockers(state.Of(s.node(t, ownNode)).Record.Maintenance.Blockers); !strings.Contains(said, advice) {
			return fmt.Errorf("from the record, a command would say: %s", said)
		}
		return nil
	})
}

func TestTheNotesAdviseOnAnAutoscalerThatIsThere(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	advice := func(values string) []bool {
		notes := s.install(t, values)
		return []bool{strings.Contains(notes, "Add autoscaler to compat"), strings.Contains(notes, "--balancing-ignore-label=nodemark.io/zone")}
	}
	equal(t, "without an autoscaler", advice(""), []bool{false, false})
	_, err := s.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(t.Context(),
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "cluster-autoscaler-status"}}, metav1.CreateOptions{})
	must(t, err)
	equal(t, "with one", advice(""), []bool{true, true})
	equal(t, "once followed", advice("{compat: [autoscaler], skipLabels: [zone]}"), []bool{false, false})
}
