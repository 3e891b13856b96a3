package labels

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
)

func TestTheAutoscalerIsToldOnlyOfGPUsThatItWillSee(t *testing.T) {
	type gpus = []facts.GPU
	a100, vfio := facts.GPU{Vendor: "nvidia", Type: "a100"}, facts.GPU{Vendor: "nvidia", Type: "a100", Passthrough: true}
	amd := facts.GPU{Vendor: "amd", Type: "mi300x"}
	mig := func(modes ...bool) facts.Fact[facts.NVML] {
		var n facts.NVML
		for _, mode := range modes {
			n.Devices = append(n.Devices, facts.Device{MIG: facts.Of(mode)})
		}
		return facts.Of(n)
	}
	noDriver := facts.Fail[facts.NVML](errors.New("no driver"))
	const labelled, recent = "nvidia-a100", "status: {nodeInfo: {kubeletVersion: v1.35.2-eks-0389ca3}"
	for name, tc := range map[string]struct {
		gpus     gpus
		nvml     facts.Fact[facts.NVML]
		strategy config.MIGStrategy
		node     string
		want     string
	}{
		"before the driver":        {gpus: gpus{a100}, nvml: noDriver, strategy: "mixed", want: labelled},
		"single":                   {gpus: gpus{a100}, nvml: mig(true), strategy: "single", want: labelled},
		"mixed, one whole":         {gpus: gpus{a100, a100}, nvml: mig(true, false), strategy: "mixed", want: labelled},
		"mixed, none whole":        {gpus: gpus{a100, a100}, nvml: mig(true, true), strategy: "mixed"},
		"mixed, by GFD's word":     {gpus: gpus{a100}, nvml: mig(true), node: "metadata: {labels: {nvidia.com/mig.strategy: mixed}}"},
		"mixed, after a restart":   {gpus: gpus{a100}, strategy: "mixed", node: "metadata: {labels: {nodemark.io/gpu.mig: enabled}}"},
		"only MIG is advertised":   {gpus: gpus{a100}, node: "status: {capacity: {nvidia.com/gpu: 0, nvidia.com/mig-1g.10gb: 7}}"},
		"renamed for sharing":      {gpus: gpus{a100}, node: "status: {capacity: {nvidia.com/gpu.shared: 4}}"},
		"both are advertised":      {gpus: gpus{a100}, node: "status: {capacity: {nvidia.com/gpu: 1, nvidia.com/mig-1g.10gb: 7}}", want: labelled},
		"MIG is over":              {gpus: gpus{a100}, node: "status: {capacity: {nvidia.com/mig-1g.10gb: 0}}", want: labelled},
		"all on vfio":              {gpus: gpus{vfio, vfio}},
		"one on vfio":              {gpus: gpus{vfio, a100}, want: labelled},
		"for virtual machines":     {gpus: gpus{a100}, node: "metadata: {labels: {nvidia.com/gpu.workload.config: vm-vgpu}}"},
		"Intel":                    {gpus: gpus{{Vendor: "intel", Type: "flex-170"}}, node: recent + "}"},
		"AMD, an older autoscaler": {gpus: gpus{amd}, node: "status: {nodeInfo: {kubeletVersion: v1.34.1}}"},
		"AMD":                      {gpus: gpus{vfio, amd}, node: recent + "}", want: "amd-mi300x"},
		"AMD on vfio":              {gpus: gpus{{Vendor: "amd", Passthrough: true}}, node: recent + "}"},
		"AMD in partitions":        {gpus: gpus{amd}, node: recent + ", capacity: {amd.com/cpx_nps4: 8}}"},
	} {
		in := Input{Node: &corev1.Node{}, Machine: facts.Machine{Cloud: facts.Of("aws"), GPUs: facts.Of(tc.gpus), NVML: tc.nvml}}
		in.Config.Compat.Autoscaler, in.Config.MIGStrategy = true, tc.strategy
		if err := yaml.UnmarshalStrict([]byte(tc.node), in.Node); err != nil {
			t.Fatal(err)
		}
		var got string
		for _, mark := range in.autoscalerMarks() {
			got = mark.Value
		}
		if got != tc.want {
			t.Errorf("%s: the label is %q, want %q", name, got, tc.want)
		}
	}
}
