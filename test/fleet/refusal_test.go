package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/test/internal/rig"
)

// limitLabels makes the API server refuse a Node with more than most labels under example.com/bad, and returns the way to lift that.
func (m *member) limitLabels(most int) (lift func()) {
	f, name := m.f, metav1.ObjectMeta{Name: m.Name}
	f.Helper()
	api := f.client.AdmissionregistrationV1()
	rule := admissionv1.NamedRuleWithOperations{ResourceNames: []string{m.Name}}
	rule.Operations = []admissionv1.OperationType{admissionv1.Update}
	rule.APIGroups, rule.APIVersions, rule.Resources = []string{""}, []string{"v1"}, []string{"nodes"}
	_, err := api.ValidatingAdmissionPolicies().Create(f.Context(), &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: name,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{rule}},
			Validations: []admissionv1.Validation{{
				Expression: fmt.Sprintf(`size(object.metadata.labels.filter(k, k.startsWith('example.com/bad'))) <= %d`, most), Message: "no",
			}},
		},
	}, metav1.CreateOptions{})
	f.must(err)
	_, err = api.ValidatingAdmissionPolicyBindings().Create(f.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: name,
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: m.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}, metav1.CreateOptions{})
	f.must(err)
	f.eventually(func() error {
		node, err := m.Get(f.Context())
		f.must(err)
		for i := range most + 1 {
			node.Labels[fmt.Sprint("example.com/bad", i)] = "x"
		}
		_, err = f.client.CoreV1().Nodes().Update(f.Context(), node, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		return unless(err != nil && strings.HasSuffix(err.Error(), ": no"), "the policy is not in force: %v", err)
	})
	return func() {
		f.must(api.ValidatingAdmissionPolicyBindings().Delete(context.Background(), m.Name, metav1.DeleteOptions{}))
	}
}

func badLabels(n int) string {
	labels := []string{"NODEMARK_LABELS=example.com/good=x"}
	for i := range n {
		labels = append(labels, fmt.Sprintf("example.com/bad%d=x", i))
	}
	return strings.Join(labels, ",")
}

func TestNoMarkWaitsForTheSearchAmongRefusedLabels(t *testing.T) {
	f := newFleet(t, "NODEMARK_KUBE_API_QPS=500")
	f.binary = shared.lightBinary
	m, search := f.add(nil), f.gate()
	m.kill()
	f.must(m.Delete(t.Context()))
	m.register(nil)
	f.must(m.Update(t.Context(), func(node *corev1.Node) { node.Spec.Taints = []corev1.Taint{rig.StartupTaint()} }))
	lift := m.limitLabels(0)
	m.tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		body, _ := io.ReadAll(r.Body) // if it is cut short, the API server says so
		if r.Body = io.NopCloser(bytes.NewReader(body)); r.URL.Query().Has("dryRun") && bytes.Contains(body, []byte("example.com/bad")) {
			search.pass()
		}
		api.ServeHTTP(w, r)
	})
	m.start(badLabels(700))

	search.awaitReached()
	m.await(func(node *corev1.Node) error {
		return errors.Join(rig.HasLabel("nodemark.io/cpu.count", "32")(node), unless(len(node.Spec.Taints) == 0, "the taints are %v", node.Spec.Taints))
	})
	start := time.Now()
	m.annotate(request, "force")
	m.awaitState("excluded")
	t.Logf("out after %v", time.Since(start))

	search.open()
	m.await(rig.HasLabel("example.com/good", "x"))
	_, err := m.agent.AwaitLog(t.Context(), `ChangesLeftOut.*650 more`)
	f.must(err)
	lift()
	m.await(rig.HasLabel("example.com/bad699", "x"))
}

func TestLabelsThatAreRefusedOnlyTogetherHoldUpNoMaintenance(t *testing.T) {
	f := newFleet(t)
	m := f.add(nil)
	m.kill()
	m.limitLabels(1)
	m.annotate(request, "force")
	m.start(badLabels(2))
	m.awaitState("excluded")
	_, err := m.agent.AwaitLog(t.Context(), `ChangeRefused.*example.com/bad1`)
	f.must(err)
}
