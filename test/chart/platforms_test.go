package chart

import (
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/yaml"
)

// mayRunOn reports whether a node's labels meet a pod's required affinity.
func mayRunOn(t *testing.T, pod corev1.PodSpec, node labels.Set) bool {
	operators := map[corev1.NodeSelectorOperator]selection.Operator{corev1.NodeSelectorOpIn: selection.In, corev1.NodeSelectorOpNotIn: selection.NotIn}
	terms := pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	return slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool {
		for _, e := range term.MatchExpressions {
			r, err := labels.NewRequirement(e.Key, operators[e.Operator], e.Values)
			if must(t, err); !r.Matches(node) {
				return false
			}
		}
		return len(term.MatchExpressions)+len(term.MatchFields) > 0
	})
}

func TestNoPodGoesToAVirtualNode(t *testing.T) {
	t.Parallel()
	const twoPools = `
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [a]}]}, {}, {matchExpressions: [{key: pool, operator: In, values: [b]}]}]`
	const preferred = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {}}]}}"
	for _, values := range []string{"", "affinity: null", preferred, twoPools} {
		for name, pod := range render(t, values).pods(t) {
			for node, want := range map[string]bool{
				"pool=a": true,
				"pool=b,eks.amazonaws.com/compute-type=ec2,type=large": true,
				"pool=c": values != twoPools || name == "cleanup",
				"pool=a,eks.amazonaws.com/compute-type=fargate": false,
				"pool=b,type=virtual-kubelet":                   false,
			} {
				set, err := labels.ConvertSelectorToLabelsMap(node)
				must(t, err)
				equal(t, values+": "+name+" on "+node, mayRunOn(t, pod.Spec, set), want)
			}
		}
	}
	equal(t, "preferences", len(render(t, preferred).agent(t).Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution), 1)
}

const openShift = "--api-versions=security.openshift.io/v1"

// constraintsAPI stands in for OpenShift's. Nothing admits pods by it here.
const constraintsAPI = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: securitycontextconstraints.security.openshift.io}
spec:
  group: security.openshift.io
  scope: Cluster
  names: {kind: SecurityContextConstraints, plural: securitycontextconstraints}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          required: [allowHostDirVolumePlugin, allowHostIPC, allowHostNetwork, allowHostPID, allowHostPorts, allowPrivilegedContainer,
            allowedCapabilities, defaultAddCapabilities, priority, readOnlyRootFilesystem, requiredDropCapabilities, volumes]`

func TestWhereOpenShiftsAPIIsServedOnlyTheHelperMayBePrivileged(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	api := s.Client.CoreV1().RESTClient()
	must(t, api.Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").
		SetHeader("Content-Type", "application/yaml").Body([]byte(constraintsAPI)).Do(t.Context()).Error())
	eventually(t, func() error { return api.Get().AbsPath("/apis/security.openshift.io/v1").Do(t.Context()).Error() })
	if notes := s.install(t, ""); !strings.Contains(notes, "spc_t") {
		t.Errorf("the notes leave out SELinux:\n%s", notes)
	}
	must(t, api.Get().AbsPath("/apis/security.openshift.io/v1/securitycontextconstraints", release).Do(t.Context()).Error())

	s.agent(t) // waits for the roles
	got := map[string]string{}
	for _, account := range []string{"default", "nodemark", "nodemark-nvml"} {
		for _, constraints := range []string{"nodemark", "privileged"} {
			review, err := s.Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{
					User: "system:serviceaccount:" + namespace + ":" + account,
					ResourceAttributes: &authorizationv1.ResourceAttributes{
						Namespace: namespace, Verb: "use", Group: "security.openshift.io", Resource: "securitycontextconstraints", Name: constraints,
					},
				},
			}, metav1.CreateOptions{})
			if must(t, err); review.Status.Allowed {
				got[account] += constraints
			}
		}
	}
	equal(t, "who may use what", got, map[string]string{"nodemark": "nodemark", "nodemark-nvml": "privileged"})
}

func TestEachPodFitsItsConstraintsOnOpenShift(t *testing.T) {
	t.Parallel()
	m := render(t, "{podSecurityContext: {seLinuxOptions: {type: spc_t}}, skipHostPaths: [/run], mirror: {secretName: a}}", openShift)
	pods := m.pods(t)
	equal(t, "the helper's account", pods["nvml-helper"].Spec.ServiceAccountName, "nodemark-nvml")
	for _, name := range []string{"agent", "test", "cleanup"} {
		pod := pods[name].Spec
		var scc struct {
			Metadata                                   metav1.ObjectMeta
			AllowHostNetwork, AllowPrivilegedContainer bool
			Volumes                                    []string
		}
		must(t, yaml.Unmarshal(m["SecurityContextConstraints/"+pod.ServiceAccountName], &scc))
		equal(t, name+": network and privilege", []bool{scc.AllowHostNetwork, scc.AllowPrivilegedContainer}, []bool{pod.HostNetwork, false})
		equal(t, name+": volumes", without([]string{"hostPath", "emptyDir", "configMap", "secret", "projected"}, scc.Volumes), nil)
		equal(t, name+": made for the uninstall", scc.Metadata.Annotations["helm.sh/hook"] == "post-delete", name == "cleanup")
	}

	// It runs before any grant, so under restricted-v2.
	job := pods["check"].Spec
	equal(t, "the check's network", job.HostNetwork, false)
	equal(t, "the check's context", job.SecurityContext, &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	})

	equal(t, "rights", without(rights(t, m), rights(t, render(t, ""))), []string{
		"nodemark-system/nodemark-cleanup: [use] [securitycontextconstraints nodemark-cleanup] in nodemark-system",
		"nodemark-system/nodemark-nvml: [use] [securitycontextconstraints privileged] in nodemark-system",
		"nodemark-system/nodemark: [use] [securitycontextconstraints nodemark] in nodemark-system",
	})
	equal(t, "rights without RBAC", rights(t, render(t, "rbac: {create: false}", openShift)), nil)
}

func TestTheHelperMayHaveAnyAccountButTheAgents(t *testing.T) {
	t.Parallel()
	m := render(t, "nvml: {serviceAccountName: mine}")
	equal(t, "account", m.helper(t).ServiceAccountName, "mine")
	equal(t, "an account is made", m["ServiceAccount/nodemark-nvml"] != nil, false)
	if _, err := template(t, chartDir, "nvml: {serviceAccountName: nodemark}"); err == nil || !strings.Contains(err.Error(), "is the agent's account") {
		t.Errorf("the agent's account: got %v", err)
	}
}
