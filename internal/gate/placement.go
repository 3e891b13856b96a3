package gate

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/nodemark/nodemark/internal/marks"
)

// placement tells from a DaemonSet's pod template where its controller puts pods.
type placement corev1.PodSpec

// targets reports whether the DaemonSet wants a pod on node once the transient
// taints are gone. A missing label whose key is undecided may have any value.
func (p placement) targets(node *corev1.Node, undecided, transient marks.Patterns) bool {
	permanent := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return transient.Match(t.Key) || marks.IsTransientTaint(t.Key) })
	_, repelled := p.repelledBy(permanent)
	return !repelled && (p.NodeName == "" || p.NodeName == node.Name) && p.selects(candidate{node, undecided})
}

// ruledOut passes unless a label that is still to come could make the DaemonSet want the node after all.
func (p placement) ruledOut(o Outlook) Verdict {
	if p.targets(o.Node, o.Unknown, o.Transient) {
		return Verdict{Why: "the DaemonSet selects on a label that could not be detected yet", Kind: Unanswered}
	}
	if key := marks.AwaitsLabels(o.Node); key != "" && p.targets(o.Node, marks.Patterns{"*"}, o.Transient) {
		return Verdict{Why: "the DaemonSet selects on a label that may yet come, since the Node has the taint " + key, Kind: Unanswered}
	}
	return Verdict{}
}

// repelledBy returns the first of the taints that keeps the DaemonSet's pods away.
func (p placement) repelledBy(taints []corev1.Taint) (corev1.Taint, bool) {
	tolerations := slices.Concat(p.Tolerations, p.defaultTolerations())
	for _, taint := range taints {
		tolerates := func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, true) }
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.ContainsFunc(tolerations, tolerates) {
			return taint, true
		}
	}
	return corev1.Taint{}, false
}

// defaultTolerations returns those that the DaemonSet controller adds to every pod.
func (p placement) defaultTolerations() []corev1.Toleration {
	var all []corev1.Toleration
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			all = append(all, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	add(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if p.HostNetwork {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return all
}

func (p placement) selects(c candidate) bool {
	for key, value := range p.NodeSelector {
		if !c.has(corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}) {
			return false
		}
	}
	if p.Affinity == nil || p.Affinity.NodeAffinity == nil {
		return true
	}
	required := p.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	return required == nil || slices.ContainsFunc(required.NodeSelectorTerms, c.fits)
}

// candidate is a Node as a node selector sees it.
type candidate struct {
	node      *corev1.Node
	undecided marks.Patterns
}

func (c candidate) fits(term corev1.NodeSelectorTerm) bool {
	for _, r := range term.MatchExpressions {
		if !c.has(r) {
			return false
		}
	}
	for _, r := range term.MatchFields { // the API allows only metadata.name
		if !meets(r, c.node.Name, true) {
			return false
		}
	}
	return len(term.MatchExpressions)+len(term.MatchFields) > 0 // an empty term selects nothing
}

func (c candidate) has(r corev1.NodeSelectorRequirement) bool {
	value, present := c.node.Labels[r.Key]
	return !present && c.undecided.Match(r.Key) || meets(r, value, present)
}

func meets(r corev1.NodeSelectorRequirement, value string, present bool) bool {
	switch r.Operator {
	case corev1.NodeSelectorOpIn:
		return present && slices.Contains(r.Values, value)
	case corev1.NodeSelectorOpNotIn:
		return !present || !slices.Contains(r.Values, value)
	case corev1.NodeSelectorOpExists:
		return present
	case corev1.NodeSelectorOpDoesNotExist:
		return !present
	case corev1.NodeSelectorOpGt:
		return greater(value, strings.Join(r.Values, " "))
	case corev1.NodeSelectorOpLt:
		return greater(strings.Join(r.Values, " "), value)
	default:
		return true // a later Kubernetes' operator must not open the gate
	}
}

func greater(a, b string) bool {
	x, errA := strconv.ParseInt(a, 10, 64)
	y, errB := strconv.ParseInt(b, 10, 64)
	return errA == nil && errB == nil && x > y
}
