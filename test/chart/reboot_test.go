package chart

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const withReboot = "drain: {enabled: true}\nreboot: {enabled: true}\n"

func (m manifest) rebootHelper(t *testing.T) corev1.PodTemplateSpec {
	t.Helper()
	return decode[appsv1.DaemonSet](t, m, "DaemonSet/nodemark-reboot").Spec.Template
}

func TestTheRebootHelperHasOnlyWhatTheSignalTakes(t *testing.T) {
	t.Parallel()
	m := render(t, withReboot+`
tolerations: [{key: mine, operator: Exists}]
nodeSelector: {pool: a}
extraEnv: [{name: A, value: b}]
extraVolumes: [{name: more, hostPath: {path: /more}}]
extraVolumeMounts: [{name: more, mountPath: /more}]`)
	pod := m.rebootHelper(t).Spec
	equal(t, "context", pod.Containers[0].SecurityContext, &corev1.SecurityContext{
		RunAsUser: new(int64(0)), RunAsGroup: new(int64(65532)),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"KILL"}},
		AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		SeccompProfile:  &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		AppArmorProfile: &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined},
	})
	equal(t, "the host's PIDs, network and IPC", []bool{pod.HostPID, pod.HostNetwork, pod.HostIPC}, []bool{true, false, false})
	equal(t, "token", pod.AutomountServiceAccountToken, new(false))
	equal(t, "ports", pod.Containers[0].Ports, nil)
	equal(t, "mounts", hostMounts(pod), []string{"/run/nodemark-reboot at /run/nodemark-reboot, writable"})
	equal(t, "variables", variables(t, pod), map[string]string{
		"NODEMARK_REBOOT_SOCKET": "/run/nodemark-reboot/reboot.sock", "NODEMARK_REBOOT_MIN_UPTIME": "10m",
		"NODEMARK_LOG_LEVEL": "info", "NODEMARK_LOG_FORMAT": "json", "GOMAXPROCS": "1", "GOGC": "50",
	})
	equal(t, "tolerations", pod.Tolerations, []corev1.Toleration{{Operator: corev1.TolerationOpExists}})
	equal(t, "node selector", pod.NodeSelector, m.agent(t).NodeSelector)
	equal(t, "affinity", pod.Affinity, m.agent(t).Affinity)
	equal(t, "rights", rights(t, m), rights(t, render(t, "drain: {enabled: true}")))
}

func TestTheAgentSeesTheRebootHelpersSocket(t *testing.T) {
	t.Parallel()
	m := render(t, "{drain: {enabled: true}, reboot: {enabled: true, socket: /var/run/nodemark-x/orders, minUptime: off}, skipHostPaths: [/run]}")
	helper := m.rebootHelper(t).Spec
	cfg, _ := load(t, m)
	equal(t, "sockets", []string{cfg.RebootSocket, variables(t, helper)["NODEMARK_REBOOT_SOCKET"]}, []string{"/run/nodemark-reboot/orders", "/run/nodemark-reboot/orders"})
	equal(t, "least uptime", cfg.RebootMinUptime, 0)
	equal(t, "the helper's mounts", hostMounts(helper), []string{"/var/run/nodemark-x at /run/nodemark-reboot, writable"})
	equal(t, "the agent's", without(hostMounts(m.agent(t)), hostMounts(render(t, "skipHostPaths: [/run]").agent(t))), []string{"/var/run/nodemark-x at /run/nodemark-reboot"})
}

func TestThereIsNoRebootHelperUnlessItHasWork(t *testing.T) {
	t.Parallel()
	for _, values := range []string{"", "drain: {enabled: true}", withReboot + "dryRun: true"} {
		for id := range render(t, values, openShift) {
			if strings.HasSuffix(id, "-reboot") {
				t.Errorf("%q gives %s", values, id)
			}
		}
	}
}

func TestBeforeKubernetes130AnAnnotationTurnsAppArmorOff(t *testing.T) {
	t.Parallel()
	pod := render(t, withReboot+"admissionPolicy: {enabled: false}", "--kube-version=1.29.9").rebootHelper(t)
	equal(t, "field", pod.Spec.Containers[0].SecurityContext.AppArmorProfile, nil)
	equal(t, "annotations", pod.Annotations, map[string]string{"container.apparmor.security.beta.kubernetes.io/" + pod.Spec.Containers[0].Name: "unconfined"})
}

func TestTheRebootHelperHasConstraintsOfItsOwnOnOpenShift(t *testing.T) {
	t.Parallel()
	m := render(t, "{drain: {enabled: true}, reboot: {enabled: true, serviceAccountName: mine, seLinuxOptions: {type: spc_t}}}", openShift)
	pod := m.rebootHelper(t).Spec
	var scc struct {
		AllowHostPID, AllowHostNetwork, AllowPrivilegedContainer bool
		AllowedCapabilities                                      []corev1.Capability
	}
	must(t, yaml.Unmarshal(m["SecurityContextConstraints/nodemark-reboot"], &scc))
	equal(t, "PIDs, network and privilege", []bool{scc.AllowHostPID, scc.AllowHostNetwork, scc.AllowPrivilegedContainer}, []bool{pod.HostPID, pod.HostNetwork, false})
	equal(t, "capabilities", scc.AllowedCapabilities, pod.Containers[0].SecurityContext.Capabilities.Add)
	equal(t, "SELinux", pod.Containers[0].SecurityContext.SELinuxOptions, &corev1.SELinuxOptions{Type: "spc_t"})
	equal(t, "account", pod.ServiceAccountName, "mine")
	equal(t, "an account is made", m["ServiceAccount/nodemark-reboot"] != nil, false)
	equal(t, "rights", without(rights(t, m), rights(t, render(t, "drain: {enabled: true}", openShift))), []string{
		"nodemark-system/mine: [use] [securitycontextconstraints nodemark-reboot] in nodemark-system",
	})
}

func TestTheAPIServerTakesTheRebootHelpersPod(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.install(t, withReboot)
	set, err := s.Client.AppsV1().DaemonSets(namespace).Get(t.Context(), "nodemark-reboot", metav1.GetOptions{})
	must(t, err)
	eventually(t, func() error {
		pod, err := s.Client.CoreV1().Pods(namespace).Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "helper"}, Spec: set.Spec.Template.Spec}, metav1.CreateOptions{})
		if err == nil {
			equal(t, "volumes, which would hold a token", len(pod.Spec.Volumes), 1)
		}
		return err
	})
}

func TestARebootNeedsTheHelperAndTheDrain(t *testing.T) {
	t.Parallel()
	const patching = "maintenance: {maxNodes: 1, signals: [default, 'reboot-required:reboot']}"
	for values, want := range map[string]string{
		withReboot + patching:                                             "",
		withReboot + "maintenance: {action: reboot}":                      "",
		withReboot + "rules: [{name: a, maintenance: {action: reboot}}]":  "",
		"drain: {enabled: true}\n" + patching:                             "maintenance.signals has reboot, which needs the helper; set reboot.enabled",
		"maintenance: {action: reboot}":                                   "maintenance.action has reboot, which needs the helper",
		"rules: [{name: a, maintenance: {action: Reboot}}]":               "rules[0].maintenance.action has reboot",
		"rules: [{name: a, maintenance: {signals: 'gpu-fault:reboot'}}]":  "rules[0].maintenance.signals has reboot",
		"reboot: {enabled: true}":                                         "reboot.enabled needs drain.enabled",
		"reboot: {minUptime: soon}":                                       `reboot.minUptime="soon"`,
		"reboot: {socket: /run/reboot.sock}":                              "socket",
		"reboot: {serviceAccountName: nodemark}":                          "reboot.serviceAccountName is the agent's account",
		withReboot + "nvml: {socket: /run/nodemark-reboot/a}":             "reboot.socket is in the folder of nvml.socket",
		withReboot + "maintenance: {gates: {reboot: [nonsense]}}":         `maintenance.gates.reboot="nonsense"`,
		withReboot + "maintenance: {gates: {reboot: ['file:/proc/a/b']}}": "maintenance.gates.reboot has /proc/a/b",
	} {
		if err := verdict(t, values); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got: %v", values, want, err)
		}
	}
}
