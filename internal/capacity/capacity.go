// Package capacity works out, from one Node, what its group must declare so
// that an autoscaler can scale the group from zero. It does no I/O.
package capacity

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// Template is what every node of a group will be, once nodemark has marked it.
type Template struct {
	CPU, Memory, Disk string // quantities; Disk is empty if the kubelet reports none
	// GPUResource is empty on a node without GPUs.
	GPUResource string
	GPUCount    int64
	// Extended holds the quantities of the other extended resources, and of huge pages.
	Extended map[string]string
	Labels   map[string]string
	Taints   []corev1.Taint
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

	t.measure(node)
	if t.CPU == "" || t.Memory == "" {
		return t, fmt.Errorf("neither the kubelet nor nodemark has reported the CPUs and memory of Node %s: wait for them, or name another node", node.Name)
	}
	t.Labels, t.standard = s.labels()
	t.Taints = s.taints()
	t.Notes = append(t.Notes, s.caveats()...)
	return t, nil
}

// Notes are warnings for the user.
type Notes []string

func (n *Notes) add(format string, args ...any) { *n = append(*n, fmt.Sprintf(format, args...)) }
