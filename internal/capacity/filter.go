package capacity

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// filter picks the marks that every node of the group has for good.
type filter struct {
	Options
	node   *corev1.Node
	record state.Record
}

// transientLabels are labels that describe one node, or one moment.
func transientLabels() marks.Patterns {
	return marks.Patterns{
		marks.GPUHealth, marks.ServicingSignal, marks.MaintenanceState,
		"nvidia.com/gfd.timestamp", "nvidia.com/gpu.clique", "nvidia.com/gpu.deploy.*", "nvidia.com/gpu-driver-upgrade*", "nvidia.com/mig.config.state",
		"flatcar-linux-update.v1.flatcar-linux.net/*", "aws-node-termination-handler/*", "instance.hetzner.cloud/*",
		"alpha.eksctl.io/instance-id", "plan.upgrade.cattle.io/*", "rke.cattle.io/machine", "doks.digitalocean.com/node-id",
	}
}

// namesNode reports whether a label's value is a name of this one machine.
func (s filter) namesNode(value string) bool {
	const minIDLength = 8 // a machine's index in an Azure scale set is any small number
	id := path.Base(s.node.Spec.ProviderID)
	return value == s.node.Name || value != "" && value == s.node.Labels[corev1.LabelHostname] || len(id) >= minIDLength && value == id
}

// isPlatformKey reports whether a key is in a domain of Kubernetes, a cloud or an autoscaler.
func isPlatformKey(key string) bool {
	return inDomain(key, "kubernetes.io", "k8s.io", "x-k8s.io", "karpenter.sh", "k8s.aws", "amazonaws.com", "aws.com", "cloud.google.com", "gke.io", "azure.com")
}

func inDomain(key string, domains ...string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	return prefixed && slices.ContainsFunc(domains, func(d string) bool { return domain == d || strings.HasSuffix(domain, "."+d) })
}

// labels returns the group's own labels and the well-known ones.
func (s filter) labels() (group, standard map[string]string) {
	group, standard = map[string]string{}, map[string]string{}
	wellKnown := marks.Patterns{
		corev1.LabelArchStable, corev1.LabelOSStable, corev1.LabelInstanceTypeStable, corev1.LabelTopologyRegion, corev1.LabelTopologyZone, karpenterCapacityType,
		// A volume's node affinity names these. Other CSI drivers' keys are not in a platform's domain, so they count as the group's.
		"topology.ebs.csi.aws.com/zone", "topology.k8s.aws/zone-id", "topology.disk.csi.azure.com/zone", "topology.gke.io/zone", "failure-domain.beta.kubernetes.io/*",
	}
	// Pods select these, and it is often the group's own bootstrap that sets them.
	selected := marks.Patterns{"node-role.kubernetes.io/*", "feature.node.kubernetes.io/*", "k8s.amazonaws.com/accelerator"}
	for key, value := range s.node.Labels {
		id := marks.Label(key)
		switch {
		case !s.isGroupMark(id), s.namesNode(value), transientLabels().Match(key):
		case wellKnown.Match(key):
			standard[key] = value
		case s.record.Owned.Has(id), !isPlatformKey(key), selected.Match(key):
			group[key] = value
		}
	}
	return group, standard
}

func (s filter) taints() []corev1.Taint {
	var taints []corev1.Taint
	for _, t := range s.node.Spec.Taints {
		if s.isGroupMark(marks.Taint(t.Key, t.Effect)) && !marks.IsTransientTaint(t.Key) && !s.isStartup(t.Key) &&
			t.Key != s.Config.MaintenanceTaint.Key && t.Key != s.Config.MaintenancePendingTaint.Key && t.Key != s.Config.GPUFaultTaint.Key {
			taints = append(taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
		}
	}
	slices.SortFunc(taints, func(a, b corev1.Taint) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect)) })
	return taints
}

func (s filter) isGroupMark(id marks.ID) bool {
	source := s.record.Owned[id].Source
	return !s.Skip.Match(id.Key) && !marks.IsTransient(source) &&
		!slices.ContainsFunc(s.Rules, func(r facts.Rule) bool {
			return len(r.Nodes) > 0 && source == marks.JoinSource(facts.SourceRules, r.Name)
		})
}

func (s filter) isStartup(key string) bool {
	_, closed := s.record.ClosedSince[key]
	gated := slices.ContainsFunc(s.Rules, func(r facts.Rule) bool { return r.StartupTaints[key] != nil })
	return closed || gated && !s.record.Disowns(key) || slices.Contains(s.record.StartupTaints(s.Config.StartupTaints), key)
}

// caveats says where rules may have made this node differ from its group.
func (s filter) caveats() []string {
	var caveats, unchecked []string
	for _, t := range s.node.Spec.Taints {
		if marks.SoundsTransient(t.Key) && !marks.IsKnownTransient(t.Key) && !s.isStartup(t.Key) && s.isGroupMark(marks.Taint(t.Key, t.Effect)) {
			caveats = append(caveats, fmt.Sprintf("the taint %s is named like a startup taint, and left out; if it lasts, declare it by hand", t.Key))
		}
	}
	for _, r := range s.Rules {
		if slices.Contains(r.Nodes, s.node.Name) {
			caveats = append(caveats, fmt.Sprintf("the rule %s names this node, so its marks are left out, and with them any of the group's that it overrides; another node gives a surer answer", r.Name))
		}
	}
	for id, entry := range s.record.Owned {
		source, name := marks.SplitSource(entry.Source)
		if source == facts.SourceRules && !s.Skip.Match(id.Key) && !slices.ContainsFunc(s.Rules, func(r facts.Rule) bool { return r.Name == name }) {
			unchecked = append(unchecked, name)
		}
	}
	if slices.Sort(unchecked); len(unchecked) > 0 {
		caveats = append(caveats, fmt.Sprintf("the marks of these rules are included: %s. Set NODEMARK_RULES_FILE to the agents' rules to leave out those that name single nodes",
			strings.Join(slices.Compact(unchecked), ", ")))
	}
	return caveats
}
