//go:build e2e

package e2e

import (
	"context"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestABadValueFailsTheInstallAndTheUpgradeAndNoAgent(t *testing.T) {
	s := newScenario(t)
	s.assertRefused("install", "maintenance: {window: Mo 09:00-15:00}", "is not a day, such as Mon")
	if made := s.run("kubectl", "get", "daemonsets", "--namespace", s.namespace, "--output", "name"); made != "" {
		t.Errorf("the failed install made %s", made)
	}
	s.assertNode(tainted(startupTaint))

	const good = "rules: [{name: a, labels: {example.com/tier: gold}}]"
	s.helm("upgrade", append(s.pack(good), "--install")...)
	before := s.awaitPod(agentPods, ready)
	want := s.awaitNode(labelled("example.com/tier", "gold"), untainted(startupTaint))
	s.awaitNoCheck()

	installed := func() string {
		return s.run("kubectl", "get", "daemonset/"+release, "configmap/"+release+"-rules", "validatingadmissionpolicy/"+release,
			"--namespace", s.namespace, "--output", "jsonpath={.items[*].spec}{.items[*].data}")
	}
	objects := installed()
	s.throughout(markedLike(want), func() {
		// The Job reads the new rules, while the agent has the old ones.
		s.assertRefused("upgrade", "log: {level: debug}\nrules: [{name: a, selector: 'pool in web', labels: {example.com/other: a}}]", "rules[0].selector")
	})
	if after := s.awaitPod(agentPods, ready); after.UID != before.UID || installed() != objects {
		t.Error("the failed upgrade changed the agent, its rules or its policy")
	}

	// The failed Job stays for its log, until its time is up.
	s.uninstall()
	s.run("kubectl", "patch", "job", release+"-check", "--namespace", s.namespace, "--patch", `{"spec":{"ttlSecondsAfterFinished":0}}`)
	s.awaitNoCheck()
}

// assertRefused wants the reason in Helm's output, in the Job's log and in its pod's status.
func (s *scenario) assertRefused(verb, values, reason string) {
	s.Helper()
	printed := s.deployRefused(verb, values)
	pod := s.awaitPod(checkPods, func(pod *corev1.Pod) error {
		return unless(pod.Status.Phase == corev1.PodFailed, "it is %s", pod.Status.Phase)
	})
	for where, text := range map[string]string{
		"Helm's output":    printed,
		"the Job's log":    s.run("kubectl", "logs", "job/"+release+"-check", "--namespace", s.namespace),
		"the pod's status": pod.Status.ContainerStatuses[0].State.Terminated.Message,
	} {
		if !strings.Contains(text, reason) {
			s.Errorf("%s lacks %q:\n%s", where, reason, text)
		}
	}
	s.Logf("helm %s:\n%s", verb, printed)
	if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Projected != nil }) {
		s.Error("the check's pod has an API token")
	}
}

func (s *scenario) awaitNoCheck() {
	s.Helper()
	s.eventually("nothing is left of the check", func(context.Context) error {
		left := s.run("kubectl", "get", "jobs,pods,configmaps", "--namespace", s.namespace, "--selector", checkPods, "--output", "name")
		return unless(left == "", "there is %s", left)
	})
}
