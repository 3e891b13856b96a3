package labels

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// autoscalerMarks returns the label by which this provider's cluster autoscaler
// knows a GPU node. It takes such a node for unready until a GPU resource that
// it knows is advertised, so where none will be, the label would do so for good.
func (in Input) autoscalerMarks() []marks.Mark {
	if !in.Config.Compat.Autoscaler {
		return nil
	}
	label := facts.Then(facts.Then(in.Machine.GPUs, in.seenByAutoscaler), func(gpus []facts.GPU) facts.Fact[marks.Mark] {
		lead := leadingModel(gpus).gpus[0]
		return facts.Map(in.autoscalerKey(), func(key string) marks.Mark {
			// Only its presence counts, so a value that the node group has set will do.
			return marks.Mark{ID: marks.Label(key), Value: marks.LabelValue(lead.Vendor + "-" + lead.Type), Source: marks.SourceAutoscaler, Mode: marks.Flag}
		})
	})
	if mark, known := label.Get(); known {
		return []marks.Mark{mark}
	}
	if label.Unknown() {
		return in.Owned.From(marks.SourceAutoscaler)
	}
	return nil
}

// seenByAutoscaler returns the GPUs that will be advertised under a name that the autoscaler knows.
// It leaves out Intel's: the autoscaler knows only those of the driver xe.
func (in Input) seenByAutoscaler(all []facts.GPU) facts.Fact[[]facts.GPU] {
	// An autoscaler has the version of its control plane, which no kubelet is ahead of.
	kubelet, err := version.ParseGeneric(in.Node.Status.NodeInfo.KubeletVersion)
	knowsAMD := err == nil && kubelet.AtLeast(version.MajorMinor(1, 35))
	gpus := slices.DeleteFunc(slices.Clone(all), func(g facts.GPU) bool {
		return !g.NeedsNVML() && (g.Vendor != "amd" || g.Passthrough || !knowsAMD)
	})
	var whole, shares bool
	for name, amount := range in.Node.Status.Capacity {
		whole = whole || !amount.IsZero() && (name == "nvidia.com/gpu" || name == "amd.com/gpu")
		shares = shares || !amount.IsZero() && marks.IsGPUShare(string(name))
	}
	if len(gpus) == 0 || !whole && (shares || in.onlyMIGDevices() || marks.GPUsServeVMs(in.Node)) {
		return facts.None[[]facts.GPU]()
	}
	return facts.Of(gpus)
}

// onlyMIGDevices reports whether every GPU is partitioned under the strategy mixed, which names each part by its profile.
func (in Input) onlyMIGDevices() bool {
	if in.Config.MIGStrategy != "mixed" && in.Node.Labels[gfdPrefix+"mig.strategy"] != "mixed" {
		return false
	}
	probe, _ := in.Machine.NVML.Get()
	if len(probe.Devices) == 0 || slices.ContainsFunc(probe.Devices, func(d facts.Device) bool { return d.MIG.Unknown() }) {
		// The last answer stands. Before the first, the autoscaler has to wait for the driver.
		return in.Node.Labels[marks.GPUMIG] == "enabled" && len(in.Owned.From(marks.SourceAutoscaler)) == 0
	}
	return !slices.ContainsFunc(probe.Devices, func(d facts.Device) bool {
		enabled, _ := d.MIG.Get()
		return !enabled
	})
}

func (in Input) autoscalerKey() facts.Fact[string] {
	if _, ok := in.Node.Annotations["cluster.x-k8s.io/machine"]; ok {
		return facts.Of("cluster-api/accelerator")
	}
	scheme, _, _ := strings.Cut(in.Node.Spec.ProviderID, "://")
	cloud, _ := in.Machine.Cloud.Get()
	for _, provider := range []struct{ cloud, scheme, key string }{
		{"aws", "aws", "k8s.amazonaws.com/accelerator"},
		{"gcp", "gce", "cloud.google.com/gke-accelerator"},
		{"azure", "azure", "kubernetes.azure.com/accelerator"},
		{"openstack", "openstack", "magnum.openstack.org/gpu"},
		{"hetzner", "hcloud", "hcloud/gpu-node"},
	} {
		if cloud == provider.cloud || scheme == provider.scheme {
			return facts.Of(provider.key)
		}
	}
	return facts.Then(in.Machine.Cloud, func(string) facts.Fact[string] { return facts.None[string]() })
}
