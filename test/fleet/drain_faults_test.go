package fleet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/fake/fakecloud"
	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/test/internal/rig"
)

func isWatch(r rig.Request) bool { return r.URL.Query().Has("watch") }

func TestADrainEvictsNothingOnAnOldViewOfItsNode(t *testing.T) {
	f := newFleet(t, drainAction)
	m := f.add(nil)
	m.runPod("web")
	allow := f.budget("quorum", "web")
	m.kill()
	m.annotate(request, "true")
	var cut atomic.Bool
	m.tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		switch {
		case isWatch(requestOf(r)):
			<-r.Context().Done() // it may be the last thing to come back
		case cut.Load():
			http.Error(w, "the link is cut", http.StatusBadGateway)
		default:
			api.ServeHTTP(w, r)
		}
	})
	m.start()
	m.awaitWaiting("draining", ".*budget quorum")

	cut.Store(true)
	m.awaitRequests(1, isPodList)
	m.annotate(request, "")
	allow()
	cut.Store(false)
	m.awaitState("")
	f.wantEvicted()
}

// hangEvictions puts the pods whose names start with prefix behind a webhook that never answers.
func (f *fleet) hangEvictions(prefix string) (remove func()) {
	f.Helper()
	listener, err := new(net.ListenConfig).Listen(f.Context(), "tcp", "127.0.0.1:0")
	f.must(err)
	rule := admissionv1.RuleWithOperations{Operations: []admissionv1.OperationType{admissionv1.Create}}
	rule.APIGroups, rule.APIVersions, rule.Resources = []string{""}, []string{"v1"}, []string{"pods/eviction"}
	webhooks := f.client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err = webhooks.Create(f.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: f.name},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "dead.example.com", Rules: []admissionv1.RuleWithOperations{rule},
			MatchConditions: []admissionv1.MatchCondition{{
				Name: "pods", Expression: fmt.Sprintf("request.namespace == %q && request.name.startsWith(%q)", f.name, prefix),
			}},
			ClientConfig:   admissionv1.WebhookClientConfig{URL: new("https://" + listener.Addr().String())},
			TimeoutSeconds: new(int32(30)), SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{})
	f.must(err)
	f.eventually(func() error {
		ctx, cancel := context.WithTimeout(f.Context(), rig.Patience/100)
		defer cancel()
		err := f.client.CoreV1().Pods(f.name).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: prefix, Namespace: f.name}})
		return unless(errors.Is(err, context.DeadlineExceeded), "the webhook is not in force: %v", err)
	})
	remove = func() {
		_ = webhooks.Delete(context.Background(), f.name, metav1.DeleteOptions{}) // fails the second time
		_ = listener.Close()
	}
	f.Cleanup(remove)
	return remove
}

func TestPodsBehindADeadWebhookHoldUpNoOtherInADrain(t *testing.T) {
	f := newFleet(t, drainAction)
	m := f.add(nil)
	for i := range 10 {
		m.runPod(fmt.Sprint("hooked-", i))
	}
	m.runPod("web") // the last to be listed
	remove := f.hangEvictions("hooked")

	m.annotate(request, "true")
	m.awaitWaiting("draining", `.*/hooked-2 and 7 more \(eviction not answered yet.*webhooks.*/web \(terminating\)$`)
	f.wantEvicted("web")
	remove()
	m.awaitWaiting("draining", `.*/hooked-2 and 8 more \(terminating\)$`)
}

func TestADrainWaitsForAFinishedPodOnlyWhileTheKubeletHasIt(t *testing.T) {
	f := newFleet(t, drainAction)
	m := f.add(nil)
	m.runPod("job", func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/tracking"} })
	m.runPod("web")
	m.annotate(request, "true")
	m.awaitWaiting("draining", `.*/job, \w+/web \(terminating\)$`)

	pods := f.client.CoreV1().Pods(f.name)
	for _, name := range []string{"web", "job"} {
		pod, err := pods.Get(t.Context(), name, metav1.GetOptions{})
		f.must(err)
		pod.Status.Phase = corev1.PodSucceeded
		_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
		f.must(err)
	}
	m.awaitWaiting("draining", `its pods to leave: \w+/web \(terminating\)$`)
	f.endPod("web")
	m.awaitState("drained")
	f.wantEvicted("job")
}

func TestADrainDoesNotFetchFinishedPodsWhileOthersAreLeft(t *testing.T) {
	f := newFleet(t, drainAction)
	m := f.add(nil)
	m.runPod("web")
	m.annotate(request, "true")
	m.awaitWaiting("draining", `.*/web \(terminating\)$`)
	m.tap.Reset()
	m.awaitRequests(2, isPodList)
	for _, r := range m.tap.Requests(isPodList) {
		if !strings.Contains(r.URL.Query().Get("fieldSelector"), "status.phase!=Succeeded,status.phase!=Failed") {
			t.Errorf("the agent sent %s", r)
		}
	}
}

// putOnCloud makes the agents that are added from now on see a cloud, and returns the way to announce a notice there.
func (f *fleet) putOnCloud() (announce func(fakecloud.Kind)) {
	f.Helper()
	f.must(fakehost.PlainServer().On("aws").Write(f.machine.Root))
	f.must(f.machine.PutOnCloud("aws", fakecloud.Example("aws")))
	f.Cleanup(f.machine.Close)
	return func(kind fakecloud.Kind) {
		f.machine.Metadata.Announce(fakecloud.Notice{Kind: kind, At: time.Now().Add(2 * time.Minute)})
	}
}

func TestOnlyAPreemptionsDrainGivesUpLocalData(t *testing.T) {
	f := newFleet(t, "NODEMARK_MAINTENANCE_SIGNALS=preemption:drain,cloud-maintenance:drain", drainAction)
	announce := f.putOnCloud()
	m := f.add(nil)
	m.runPod("bare", func(pod *corev1.Pod) { pod.OwnerReferences = nil })
	m.runPod("scratch", func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	})
	announce(fakecloud.Reboot)
	m.annotate(request, "force")
	m.await(rig.HasLabel("nodemark.io/servicing-signal", "cloud-maintenance"))
	m.awaitWaiting("draining", `.*/scratch \(its emptyDir `)
	f.wantEvicted()

	announce(fakecloud.Preemption)
	m.awaitWaiting("draining", `.*/bare \(no controller .*/scratch \(terminating\)`)
	f.wantEvicted("scratch")
}
