package capacity

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// measure prefers the kubelet's figures: the installed memory is more than any pod can get.
func (t *Template) measure(node *corev1.Node) {
	t.CPU, t.Extended = node.Labels[marks.CPUCount], map[string]string{}
	if gib := node.Labels[marks.MemoryGiB]; gib != "" {
		t.Memory = gib + "Gi"
	}
	for name, q := range node.Status.Capacity {
		switch {
		case q.IsZero():
		case name == corev1.ResourceCPU:
			t.CPU = q.String()
		case name == corev1.ResourceMemory:
			t.Memory = mebibytes(q)
		case name == corev1.ResourceEphemeralStorage:
			t.Disk = mebibytes(q)
		case strings.Contains(string(name), "/"), strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
			t.Extended[string(name)] = q.String()
		}
	}
	t.countGPUs(node)
	delete(t.Extended, t.GPUResource)
}

func mebibytes(q resource.Quantity) string { return strconv.FormatInt(q.Value()>>20, 10) + "Mi" }

// countGPUs prefers what a device plugin advertises, which differs from the hardware when GPUs are shared or partitioned.
func (t *Template) countGPUs(node *corev1.Node) {
	type plugin struct{ vendor, resource string }
	plugins := []plugin{
		{facts.NVIDIA, "nvidia.com/gpu"}, {"amd", "amd.com/gpu"}, {"intel", "gpu.intel.com/xe"}, {"intel", "gpu.intel.com/i915"}, {"habana", "habana.ai/gaudi"},
	}
	advertised := func(name string) int64 {
		return node.Status.Capacity.Name(corev1.ResourceName(name), resource.DecimalSI).Value()
	}
	for _, p := range plugins {
		if count := advertised(p.resource); count > 0 {
			t.GPUResource, t.GPUCount = p.resource, count
			return
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Extended)) {
		if count := advertised(name); (marks.IsGPUShare(name) || marks.GPUsServeVMs(node) && strings.HasPrefix(name, "nvidia.com/")) && count > t.GPUCount {
			t.GPUResource, t.GPUCount = name, count
		}
	}

	count, _ := strconv.ParseInt(node.Labels[marks.GPUCount], 10, 64)
	vendor := node.Labels[marks.GPUVendor]
	switch i := slices.IndexFunc(plugins, func(p plugin) bool { return p.vendor == vendor }); {
	case t.GPUCount > 0, count <= 0:
	case node.Labels[marks.GPUMIG] == "enabled" || marks.GPUsServeVMs(node):
		t.Notes.add("Node %s advertises none of its MIG devices or GPUs for virtual machines, so no GPU is declared: wait for its device plugin, or name another node", node.Name)
	case i < 0:
		t.Notes.add("the resource name of GPUs from %s is not known: declare it by hand", cmp.Or(vendor, "this vendor"))
	default:
		t.GPUResource, t.GPUCount = plugins[i].resource, count
		t.Notes.add("Node %s does not advertise %s, so the count is that of the GPUs on its bus", node.Name, t.GPUResource)
	}
}
