package fleet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/test/internal/rig"
)

// slowWrites puts the member's Node and the fleet's Leases behind a webhook that
// never answers, and that the API server ignores after so many seconds.
func (m *member) slowWrites(seconds int32) {
	f := m.f
	f.Helper()
	listener, err := new(net.ListenConfig).Listen(f.Context(), "tcp", "127.0.0.1:0")
	f.must(err)
	f.Cleanup(func() { _ = listener.Close() })
	rule := admissionv1.RuleWithOperations{Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}}
	rule.APIGroups, rule.APIVersions, rule.Resources = []string{"*"}, []string{"v1"}, []string{"nodes", "nodes/status", "leases"}
	webhooks := f.client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err = webhooks.Create(f.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: f.name},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "dead.example.com", Rules: []admissionv1.RuleWithOperations{rule},
			MatchConditions: []admissionv1.MatchCondition{{
				Name: "ours", Expression: fmt.Sprintf("request.name == %q || object.metadata.?namespace.orValue('') == %q", m.Name, f.name),
			}},
			ClientConfig:  admissionv1.WebhookClientConfig{URL: new("https://" + listener.Addr().String())},
			FailurePolicy: new(admissionv1.Ignore), TimeoutSeconds: &seconds,
			SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{})
	f.must(err)
	f.Cleanup(func() { _ = webhooks.Delete(context.Background(), f.name, metav1.DeleteOptions{}) })
	f.eventually(func() error {
		ctx, cancel := context.WithTimeout(f.Context(), rig.Patience/100)
		defer cancel()
		probe := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
		_, err := f.client.CoordinationV1().Leases(f.name).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return unless(errors.Is(err, context.DeadlineExceeded), "the webhook is not in force: %v", err)
	})
}

func TestWritesBehindADeadWebhookStillLand(t *testing.T) {
	for name, tc := range map[string]struct {
		seconds int32
		request string
	}{
		"its default timeout, with a slot": {10, "true"},
		"as long as two in a row":          {20, "force"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, "NODEMARK_MAINTENANCE_MAX_NODES=1")
			m := f.addMany(1)[0]
			m.kill()
			m.annotate(request, tc.request)
			m.slowWrites(tc.seconds)
			m.start()
			m.await(rig.HasLabel(exclusion, "true"))
			if log := m.agent.Log(); strings.Contains(log, "deadline exceeded") {
				t.Errorf("a write was given up:\n%s", log)
			}
		})
	}
}
