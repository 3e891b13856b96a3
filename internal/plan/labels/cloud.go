package labels

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// taintUninitialized is on a Node until the cloud's controller manager has written its topology labels.
const taintUninitialized = "node.cloudprovider.kubernetes.io/uninitialized"

// served returns what the metadata service says, with the state of the whole reply in each key.
func served(m facts.Machine) facts.Instance {
	return facts.Instance{
		Type:         facts.Then(m.Instance, func(i facts.Instance) facts.Fact[string] { return i.Type }),
		Region:       facts.Then(m.Instance, func(i facts.Instance) facts.Fact[string] { return i.Region }),
		Zone:         facts.Then(m.Instance, func(i facts.Instance) facts.Fact[string] { return i.Zone }),
		CapacityType: facts.Then(m.Instance, func(i facts.Instance) facts.Fact[string] { return i.CapacityType }),
	}
}

func cloudLabels(m facts.Machine, node *corev1.Node) []label {
	instance := served(m)
	cloud, _ := m.Cloud.Get()

	instanceType := orStandard(instance.Type, node.Labels[corev1.LabelInstanceTypeStable])
	name := facts.Then(instanceType, func(t string) facts.Fact[instanceName] { return splitInstanceType(cloud, t) })

	standardZone := node.Labels[corev1.LabelTopologyZone]
	onAzure := cloud == "azure" || strings.HasPrefix(node.Spec.ProviderID, "azure://")
	if onAzure && strings.Trim(standardZone, "0123456789") == "" {
		standardZone = "" // a fault domain, which Azure's controller manager writes where there is no zone
	}

	return []label{
		{marks.Cloud, m.Cloud},
		{marks.InstanceType, instanceType},
		{marks.InstanceFamily, facts.Map(name, func(n instanceName) string { return n.family })},
		{marks.InstanceSize, facts.Map(name, func(n instanceName) string { return n.size })},
		{marks.Region, orStandard(instance.Region, node.Labels[corev1.LabelTopologyRegion])},
		{marks.Zone, orStandard(instance.Zone, standardZone)},
		{marks.CapacityType, instance.CapacityType},
	}
}

// orStandard lets the Node's standard label stand in where there is no
// metadata to be had. It never covers for a failure.
func orStandard(f facts.Fact[string], standard string) facts.Fact[string] {
	if _, known := f.Get(); known || f.Unknown() || standard == "" {
		return f
	}
	return facts.Of(standard)
}

// topologyMarks fills in the standard labels. Volumes are bound to them, so they are never changed afterwards.
func (in Input) topologyMarks() []marks.Mark {
	if !in.Config.Compat.Topology || marks.HasTaint(in.Node, taintUninitialized) {
		return nil
	}
	var wanted []marks.Mark
	fill := func(key string, f facts.Fact[string]) {
		if value, known := f.Get(); known {
			wanted = append(wanted, marks.Mark{ID: marks.Label(key), Value: marks.LabelValue(value), Source: facts.SourceCloud, Mode: marks.Fill})
		}
	}
	instance := served(in.Machine)
	fill(corev1.LabelTopologyRegion, instance.Region)
	fill(corev1.LabelTopologyZone, instance.Zone)
	fill(corev1.LabelInstanceTypeStable, instance.Type)
	return wanted
}
