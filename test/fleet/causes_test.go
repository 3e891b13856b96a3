package fleet

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/test/internal/rig"
)

const (
	actionKey = request + "-action"
	updating  = "kubernikus.cloud.sap/updateTimestamp"
)

func TestADrainThatWaitsForItsSlotDoesNotRideOnASignal(t *testing.T) {
	f := newFleet(t, "NODEMARK_MAINTENANCE_MAX_NODES=1")
	holder, m, _ := f.add(nil), f.add(nil), f.add(nil)
	m.runPod("job")
	holder.enter()
	m.annotate(actionKey, "drain")
	m.queue()

	m.annotate(updating, "now")
	m.awaitWaiting("excluded", "a slot: at most 1 node .* before it acts on the request")
	m.annotate(updating, "")
	m.await(func(node *corev1.Node) error {
		_, excluded := node.Labels[exclusion]
		return errors.Join(rig.HasLabel(state, "pending")(node), unless(!excluded && !node.Spec.Unschedulable, "it is still out"))
	})
	if evictions := m.tap.Requests(isEviction); len(evictions) > 0 {
		t.Fatalf("the agent sent %v", evictions)
	}

	// Once there is room, the request is admitted although the node is out already.
	m.annotate(updating, "now")
	m.awaitState("excluded")
	holder.annotate(request, "")
	m.awaitWaiting("draining", `its pods to leave: \S+/job \(terminating`)
}

func TestAnUncordonedNodeWithASoftTaintIsNotDrained(t *testing.T) {
	f := newFleet(t, "NODEMARK_MAINTENANCE_ACTION=drain", "NODEMARK_MAINTENANCE_TAINT=nodemark.io/maintenance:PreferNoSchedule")
	m := f.add(nil)
	m.runPod("first")
	m.annotate(request, "true")
	m.awaitWaiting("draining", `its pods to leave: \S+/first \(terminating`)
	f.must(m.Update(t.Context(), func(node *corev1.Node) { node.Spec.Unschedulable = false }))
	m.awaitWaiting("draining", "a cordon")
	m.runPod("replacement")
	m.awaitBlockedEvent()
	f.wantEvicted("first")

	f.must(m.Update(t.Context(), func(node *corev1.Node) { node.Spec.Unschedulable = true }))
	m.awaitWaiting("draining", `its pods to leave: .*/replacement \(terminating`)
}

// freezeSpec has a policy refuse every change of the Node's spec, and returns the way to lift that.
func (m *member) freezeSpec() (lift func()) {
	f, name, api := m.f, metav1.ObjectMeta{GenerateName: m.Name}, m.f.client.AdmissionregistrationV1()
	rule := admissionv1.NamedRuleWithOperations{ResourceNames: []string{m.Name}}
	rule.Operations = []admissionv1.OperationType{admissionv1.Update}
	rule.APIGroups, rule.APIVersions, rule.Resources = []string{""}, []string{"v1"}, []string{"nodes"}
	policy, err := api.ValidatingAdmissionPolicies().Create(f.Context(), &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: name,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{rule}},
			Validations:      []admissionv1.Validation{{Expression: "object.spec == oldObject.spec"}},
		},
	}, metav1.CreateOptions{})
	f.must(err)
	binding, err := api.ValidatingAdmissionPolicyBindings().Create(f.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: name,
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}, metav1.CreateOptions{})
	f.must(err)
	f.eventually(func() error {
		node, err := m.Get(f.Context())
		f.must(err)
		node.Spec.Unschedulable, node.ResourceVersion = !node.Spec.Unschedulable, ""
		_, err = f.client.CoreV1().Nodes().Update(f.Context(), node, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		return unless(err != nil, "the policy is not in force")
	})
	return func() {
		f.must(api.ValidatingAdmissionPolicyBindings().Delete(context.Background(), binding.Name, metav1.DeleteOptions{}))
	}
}

func TestAStateWaitsForItsMarksAndKeepsItsSlot(t *testing.T) {
	f := newFleet(t, "NODEMARK_MAINTENANCE_MAX_NODES=1", "NODEMARK_MAINTENANCE_ACTION=drain")
	m, next := f.add(nil), f.add(nil)
	m.runPod("job")
	lift := m.freezeSpec()
	m.annotate(request, "true")
	m.awaitWaiting("settling", "the cordon .* and the taint .*could not be set")
	if evictions := m.tap.Requests(isEviction); len(evictions) > 0 {
		t.Fatalf("the agent sent %v", evictions)
	}
	lift()
	m.awaitState("draining")

	lift = m.freezeSpec()
	m.annotate(request, "")
	m.awaitWaiting("recovering", "the removal of the cordon")
	next.queue()
	lift()
	next.awaitState("drained")
	if node := m.awaitState(""); node.Spec.Unschedulable {
		t.Error("two nodes are cordoned")
	}
}

func TestSlowWritesDoNotKeepANodePending(t *testing.T) {
	f := newFleet(t, "NODEMARK_MAINTENANCE_MAX_NODES=1")
	m := f.addMany(1)[0]
	m.tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if requestOf(r).IsWrite() {
			time.Sleep(3 * time.Second) // the slowness is the input
		}
		api.ServeHTTP(w, r)
	})
	m.enter()
	if updates := m.tap.Requests(isLeaseUpdate); len(updates) > 4 {
		t.Errorf("it took %d writes of the Lease", len(updates))
	}
}
