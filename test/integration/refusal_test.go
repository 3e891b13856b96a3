package integration

import (
	"errors"
	"fmt"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// forbid makes the API server refuse two labels on the bench's Node, and returns the way to lift that.
func (b *bench) forbid(key, other, message string) (lift func()) {
	name := metav1.ObjectMeta{Name: b.node.Name}
	api := b.node.Client.AdmissionregistrationV1()
	rule := admissionv1.NamedRuleWithOperations{ResourceNames: []string{b.node.Name}}
	rule.Operations = []admissionv1.OperationType{admissionv1.Update}
	rule.APIGroups, rule.APIVersions, rule.Resources = []string{""}, []string{"v1"}, []string{"nodes"}
	_, err := api.ValidatingAdmissionPolicies().Create(b.ctx, &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: name,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{rule}},
			Validations: []admissionv1.Validation{{
				Expression: fmt.Sprintf(`!object.metadata.?labels.orValue({}).exists(k, k in [%q, %q])`, key, other),
				Message:    message,
			}},
		},
	}, metav1.CreateOptions{})
	b.must(err)
	_, err = api.ValidatingAdmissionPolicyBindings().Create(b.ctx, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: name,
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}, metav1.CreateOptions{})
	b.must(err)

	b.must(rig.Eventually(b.ctx, func() error {
		node, err := b.node.Get(b.ctx)
		b.must(err)
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, "x")
		if _, err := b.node.Client.CoreV1().Nodes().Update(b.ctx, node, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}); err == nil {
			return errors.New("the policy is not in force")
		}
		return nil
	}))
	return func() {
		b.must(api.ValidatingAdmissionPolicyBindings().Delete(b.ctx, name.Name, metav1.DeleteOptions{}))
	}
}

func TestARefusedLabelBlocksNothingElse(t *testing.T) {
	t.Parallel()
	b := setUp(t)
	b.must(b.node.Register(b.ctx, newNode()))
	lift := b.forbid("example.com/secret", marks.CPULevel, "no")
	b.annotate(marks.MaintenanceRequest, "true")
	b.start("NODEMARK_LABELS=example.com/secret=1,example.com/secret2=1")

	b.await(rig.HasCondition(marks.ConditionReady, corev1.ConditionTrue))
	b.await(func(node *corev1.Node) error {
		return errors.Join(inMaintenance(true)(node), rig.HasLabel(marks.CPUCount, "32")(node), rig.HasLabel("example.com/secret2", "1")(node))
	})
	b.awaitEvent("Warning ChangeRefused: .*example.com/secret=1")
	b.awaitEvent("Warning ChangeRefused: .*cpu.level")

	lift()
	b.await(rig.HasLabel("example.com/secret", "1"))
}

func TestANodeIsNotCalledExcludedWhileTheExclusionIsRefused(t *testing.T) {
	t.Parallel()
	b := setUp(t)
	b.run("NODEMARK_MAINTENANCE_SETTLE=off")
	lift := b.forbid(marks.Exclusion, marks.Exclusion, "no")
	b.annotate(marks.MaintenanceRequest, "true")
	b.awaitEvent("MaintenanceSettling: .*could not be set")
	b.must(rig.HasLabel(marks.MaintenanceState, "settling")(b.idle()))
	lift()
	b.must(inMaintenance(true)(b.await(rig.HasLabel(marks.MaintenanceState, "excluded"))))
}

func TestAConditionFollowsItsGateWhileEveryPatchOfTheNodeIsRefused(t *testing.T) {
	t.Parallel()
	b := setUp(t)
	b.run("NODEMARK_READINESS_GATES=node-ready")
	b.forbid(marks.CPUCount, marks.CPUCount, "no") // the Node has that label, so no patch passes
	b.must(b.node.Report(b.ctx, corev1.NodeReady, corev1.ConditionFalse, ""))
	b.await(rig.HasCondition(marks.ConditionReady, corev1.ConditionFalse))
}
