// Package capacity works out, from one Node, what its group must declare so
// that an autoscaler can scale the group from zero. It does no I/O.
package capacity

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// Template is what every node of a group will be, once nodemark has marked it.
type Template struct {
	CPU, Memory string // quantities
	// GPUResource is empty on a node without GPUs.
	GPUResource string
	GPUCount    int64
	Labels      map[string]string
	Taints      []corev1.Taint
	// Notes say what could not be told from the Node.
	Notes Notes

	// standard holds the well-known labels, which most autoscalers work out by themselves.
	standard map[string]string
}

// Options help to tell a group's marks from those of one node.
type Options struct {
	// Config names the startup, maintenance and GPU-fault taints.
	Config config.Config
	// Rules are those of the rules file, or nil if it is not at hand.
	Rules []facts.Rule
	// Skip holds further keys to leave out.
	Skip marks.Patterns
}

// Of returns the template of the Node's group.
func Of(node *corev1.Node, o Options) (Template, error) {
	var t Template
	n := state.Of(node)
	if n.Damage != nil {
		return t, fmt.Errorf("read the annotation %s of Node %s: %w; let its agent repair it, or name another node", marks.Owned, node.Name, n.Damage)
	}
	if n.Missing {
		t.Notes.add("nodemark has not marked Node %s, so its labels are missing here", node.Name)
	}
	s := filter{Options: o, node: node, record: n.Record}

	t.CPU, t.Memory = size(node)
	if t.CPU == "" || t.Memory == "" {
		return t, fmt.Errorf("neither the kubelet nor nodemark has reported the CPUs and memory of Node %s: wait for them, or name another node", node.Name)
	}
	t.countGPUs(node)
	t.Labels, t.standard = s.labels()
	t.Taints = s.taints()
	t.Notes = append(t.Notes, s.caveats()...)
	return t, nil
}

// Notes are warnings for the user.
type Notes []string

func (n *Notes) add(format string, args ...any) { *n = append(*n, fmt.Sprintf(format, args...)) }

// size prefers the kubelet's figures: the installed memory is more than any pod can get.
func size(node *corev1.Node) (cpu, memory string) {
	cpu = node.Labels[marks.CPUCount]
	if gib := node.Labels[marks.MemoryGiB]; gib != "" {
		memory = gib + "Gi"
	}
	if q := node.Status.Capacity.Cpu(); !q.IsZero() {
		cpu = q.String()
	}
	if q := node.Status.Capacity.Memory(); !q.IsZero() {
		memory = strconv.FormatInt(q.Value()>>20, 10) + "Mi"
	}
	return cpu, memory
}

// countGPUs prefers what a device plugin advertises, which differs from the hardware when GPUs are shared or partitioned.
func (t *Template) countGPUs(node *corev1.Node) {
	type plugin struct{ vendor, resource string }
	plugins := []plugin{
		{facts.NVIDIA, "nvidia.com/gpu"}, {"amd", "amd.com/gpu"}, {"intel", "gpu.intel.com/xe"}, {"intel", "gpu.intel.com/i915"}, {"habana", "habana.ai/gaudi"},
	}
	for _, p := range plugins {
		if q := node.Status.Capacity[corev1.ResourceName(p.resource)]; !q.IsZero() {
			t.GPUResource, t.GPUCount = p.resource, q.Value()
			return
		}
	}
	count, _ := strconv.ParseInt(node.Labels[marks.GPUCount], 10, 64)
	vendor := node.Labels[marks.GPUVendor]
	switch i := slices.IndexFunc(plugins, func(p plugin) bool { return p.vendor == vendor }); {
	case count <= 0:
	case i < 0:
		t.Notes.add("the resource name of GPUs from %s is not known: declare it by hand", cmp.Or(vendor, "this vendor"))
	default:
		t.GPUResource, t.GPUCount = plugins[i].resource, count
		t.Notes.add("Node %s does not advertise %s, so the count is that of the GPUs on its bus", node.Name, t.GPUResource)
	}
}
