package labels

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

func (in Input) gpuLabels() []label {
	m := in.Machine
	model := facts.Map(m.GPUs, leadingModel)
	devices := facts.Then(m.NVML, func(n facts.NVML) facts.Fact[[]facts.Device] {
		// What the other GPUs say could differ from what the Node says with the silent one.
		if in.Owned.Has(marks.Label(marks.GPUProduct)) && in.anyGPUSilent() {
			return facts.Fail[[]facts.Device](errUnseen)
		}
		return facts.Then(model, func(g gpuModel) facts.Fact[[]facts.Device] { return g.devices(n) })
	})
	first := func(get func(facts.Device) facts.Fact[string]) facts.Fact[string] {
		return facts.Then(devices, func(d []facts.Device) facts.Fact[string] { return firstAnswer(d, get) })
	}
	return []label{
		{marks.GPUVendor, facts.Map(model, func(g gpuModel) string { return g.gpus[0].Vendor })},
		{marks.GPUType, facts.Map(model, func(g gpuModel) string { return g.gpus[0].Type })},
		{marks.GPUCount, number(facts.Map(m.GPUs, func(g []facts.GPU) int { return len(g) }))},
		{marks.GPUMixed, facts.Then(model, func(g gpuModel) facts.Fact[string] { return onlyIf(g.mixed, "true") })},
		{marks.GPUProduct, first(func(d facts.Device) facts.Fact[string] { return d.Product })},
		{marks.GPUMemoryMiB, first(func(d facts.Device) facts.Fact[string] { return number(d.MemoryMiB) })},
		{marks.GPUFamily, first(func(d facts.Device) facts.Fact[string] { return d.Family })},
		{marks.GPUMIG, facts.Then(devices, migMode)},
		{marks.GPUDriver, facts.Then(m.NVML, func(n facts.NVML) facts.Fact[string] { return n.Driver })},
		{marks.GPUCUDA, facts.Then(m.NVML, func(n facts.NVML) facts.Fact[string] { return n.CUDA })},
		{marks.GPUHealth, in.gpuHealth()},
	}
}

func (in Input) gpuTaint() []marks.Mark {
	taint, gpus := in.Config.GPUTaint, in.Machine.GPUs
	switch {
	case taint.Key == "":
	case gpus.State() == facts.Known:
		taint.Source = facts.SourcePCI
		return []marks.Mark{taint}
	case gpus.Unknown(): // whatever its key: if the setting has changed, the old taint goes only when the new one comes
		return in.Owned.Select(func(m marks.Mark) bool { return m.Kind == marks.KindTaint && m.Source == facts.SourcePCI })
	}
	return nil
}

// firstAnswer asks one GPU after another, so that a bad one does not speak for the rest.
func firstAnswer[T any](devices []facts.Device, get func(facts.Device) facts.Fact[T]) facts.Fact[T] {
	answer := facts.None[T]()
	for _, d := range devices {
		switch f := get(d); {
		case f.State() == facts.Known:
			return f
		case f.Unknown():
			answer = f
		}
	}
	return answer
}

func onlyIf(condition bool, value string) facts.Fact[string] {
	if condition {
		return facts.Of(value)
	}
	return facts.None[string]()
}

// gpuModel is the GPUs of the one model that the labels describe.
type gpuModel struct {
	gpus  []facts.GPU
	mixed bool // there are other models too
}

// leadingModel picks the model to describe, whatever the order of the slots:
// NVIDIA before other vendors, since the NVML helper follows that label; then
// the most numerous; then the first by name.
func leadingModel(all []facts.GPU) gpuModel {
	count := map[string]int{}
	for _, g := range all {
		count[g.Type]++
	}
	rank := func(g facts.GPU) int {
		if g.Vendor == facts.NVIDIA {
			return 0
		}
		return 1
	}
	lead := slices.MinFunc(all, func(a, b facts.GPU) int {
		return cmp.Or(rank(a)-rank(b), count[b.Type]-count[a.Type], cmp.Compare(a.Type, b.Type))
	})
	gpus := slices.DeleteFunc(slices.Clone(all), func(g facts.GPU) bool { return g.Type != lead.Type })
	return gpuModel{gpus: gpus, mixed: len(count) > 1}
}

// devices returns the GPUs of this model that answered the probe. If known, there is at least one.
func (g gpuModel) devices(n facts.NVML) facts.Fact[[]facts.Device] {
	if facts.CountForNVML(g.gpus) == 0 {
		return facts.None[[]facts.Device]()
	}
	devices := slices.DeleteFunc(slices.Clone(n.Devices), func(d facts.Device) bool {
		address, _ := d.Address.Get()
		ofModel := !g.mixed || slices.ContainsFunc(g.gpus, func(gpu facts.GPU) bool { return gpu.Address == address })
		return !ofModel || !d.Answered()
	})
	if len(devices) == 0 {
		return facts.Fail[[]facts.Device](errUnseen)
	}
	return facts.Of(leadingProduct(devices))
}

// leadingProduct keeps the most numerous product, then the first by name: one
// type can be several products, such as A100s with 40 and with 80 GB.
func leadingProduct(devices []facts.Device) []facts.Device {
	count := map[string]int{}
	for _, d := range devices {
		count[productOf(d)]++
	}
	lead := slices.MinFunc(slices.Collect(maps.Keys(count)), func(a, b string) int { return cmp.Or(count[b]-count[a], cmp.Compare(a, b)) })
	return slices.DeleteFunc(devices, func(d facts.Device) bool { return productOf(d) != lead })
}

func productOf(d facts.Device) string {
	name, _ := d.Product.Get()
	return name
}

// migMode is enabled if any of the GPUs is partitioned.
func migMode(devices []facts.Device) facts.Fact[string] {
	mode := devices[0].MIG
	for _, d := range devices {
		if enabled, _ := d.MIG.Get(); enabled {
			return facts.Of("enabled")
		}
		if d.MIG.Unknown() {
			mode = d.MIG
		}
	}
	return facts.Map(mode, func(bool) string { return "disabled" })
}
