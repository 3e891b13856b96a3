package main

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/test/internal/rig"
)

// usualNode is about as large as a kubelet's, with the 50 images that one lists at most.
func usualNode(name string) corev1.Node {
	resources := corev1.ResourceList{
		"cpu": resource.MustParse("32"), "memory": resource.MustParse("65536000Ki"), "pods": resource.MustParse("110"),
		"ephemeral-storage": resource.MustParse("209702892Ki"), "hugepages-1Gi": resource.MustParse("0"), "hugepages-2Mi": resource.MustParse("0"),
	}
	node := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Labels: map[string]string{
				corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
				corev1.LabelTopologyRegion: "eu-1", corev1.LabelTopologyZone: "eu-1a", corev1.LabelInstanceTypeStable: "general.8xlarge",
				"beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": "amd64", poolKey: "general",
			},
			Annotations: map[string]string{
				"node.alpha.kubernetes.io/ttl":                           "0",
				"volumes.kubernetes.io/controller-managed-attach-detach": "true",
				"csi.volume.kubernetes.io/nodeid":                        fmt.Sprintf(`{"block.csi.example.com":%q}`, name),
			},
		},
		Spec: corev1.NodeSpec{ProviderID: "example:///eu-1a/" + name, Taints: []corev1.Taint{rig.StartupTaint()}},
		Status: corev1.NodeStatus{
			Capacity: resources, Allocatable: resources,
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.0.2.1"}, {Type: corev1.NodeHostName, Address: name}},
			Conditions: []corev1.NodeCondition{
				condition(corev1.NodeMemoryPressure, corev1.ConditionFalse), condition(corev1.NodeDiskPressure, corev1.ConditionFalse),
				condition(corev1.NodePIDPressure, corev1.ConditionFalse), condition(corev1.NodeReady, corev1.ConditionTrue),
			},
			NodeInfo: corev1.NodeSystemInfo{
				MachineID: digest(name)[:32], SystemUUID: digest(name)[32:], KernelVersion: "6.1.0-28-amd64", OSImage: "Debian GNU/Linux 12 (bookworm)",
				ContainerRuntimeVersion: "containerd://2.1.4", KubeletVersion: "v1.34.3", OperatingSystem: "linux", Architecture: "amd64",
			},
		},
	}
	for i := range 50 {
		image := fmt.Sprint("registry.example.com/platform/service-", i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{image + "@sha256:" + digest(image), image + ":v1.20.3"}, SizeBytes: 200 << 20})
	}
	return node
}

func condition(kind corev1.NodeConditionType, status corev1.ConditionStatus) corev1.NodeCondition {
	return corev1.NodeCondition{
		Type: kind, Status: status, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
		Reason: "KubeletReports" + string(kind), Message: "kubelet is posting this status",
	}
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// usualPod is a ReplicaSet's, with a sidecar. It has no grace period, since no kubelet would end it.
func usualPod(node string, i int) *corev1.Pod {
	container := corev1.Container{Name: "main", Image: "registry.example.com/platform/service@sha256:" + digest(node)}
	for n := range 20 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SERVICE_SETTING_", n), Value: digest(fmt.Sprint(i, n))[:32]})
	}
	sidecar := container
	sidecar.Name = "sidecar"
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:            fmt.Sprintf("%s-%d", node, i),
			Labels:          map[string]string{"app.kubernetes.io/name": "service"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "service", UID: "service", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, ServiceAccountName: account, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{container, sidecar}},
	}
}
