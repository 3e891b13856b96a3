package labels

import (
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// autoscalerMarks returns the label by which this provider's cluster autoscaler
// knows a GPU node. On any other node it would keep the node unready for good.
func (in Input) autoscalerMarks() []marks.Mark {
	if !in.Config.Compat.Autoscaler {
		return nil
	}
	label := facts.Then(in.Machine.GPUs, func(gpus []facts.GPU) facts.Fact[marks.Mark] {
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
