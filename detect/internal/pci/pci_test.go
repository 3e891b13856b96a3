package pci

import (
	"fmt"
	"strings"
	"testing"

	st "github.com/nodemark/nodemark/detect/internal/sourcetest"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/internal/hostfs"
)

func show(f facts.Fact[[]facts.GPU]) string {
	return st.Show(facts.Map(f, func(gpus []facts.GPU) string {
		var words []string
		for _, g := range gpus {
			word := g.Vendor + "/" + g.Type
			if g.Passthrough {
				word += "(vfio)"
			}
			if g.OtherDriver {
				word += "(other)"
			}
			words = append(words, word)
		}
		return strings.Join(words, " ")
	}))
}

func TestOnlyGPUsAreCounted(t *testing.T) {
	type bus = []fakehost.Device
	at := func(address string, class, vendor, id uint16) fakehost.Device {
		return fakehost.Device{Address: "0000:" + address, Class: class, Vendor: vendor, Device: id}
	}
	bound := func(drivers ...string) (t4s bus) {
		for i, driver := range drivers {
			t4s = append(t4s, fakehost.Device{Address: fmt.Sprintf("0000:3%d:00.0", i), Class: 0x0302, Vendor: 0x10de, Device: 0x1eb8, Driver: driver})
		}
		return t4s
	}
	a10 := at("3b:00.0", 0x0302, 0x10de, 0x2236)
	slice := at("3b:00.4", 0x0302, 0x10de, 0x2236)
	slice.Parent = a10.Address

	for name, tc := range map[string]struct {
		bus  bus
		want string
	}{
		"plain server":             {fakehost.PlainServer().PCI, "absent"},
		"cloud T4":                 {fakehost.CloudT4().PCI, "nvidia/t4"},
		"HGX H100":                 {fakehost.HGXH100().PCI, strings.TrimSpace(strings.Repeat("nvidia/h100 ", 8))},
		"MI300X":                   {fakehost.MI300X().PCI, strings.TrimSpace(strings.Repeat("amd/mi300x ", 8))},
		"workstation":              {fakehost.MixedWorkstation().PCI, "nvidia/rtx-4090 nvidia/rtx-a4000"},
		"Grace":                    {fakehost.Grace().PCI, "nvidia/gh200"},
		"no driver":                {bound(""), "nvidia/t4"},
		"vfio":                     {bound("vfio-pci"), "nvidia/t4(vfio)"},
		"a variant of vfio":        {bound("nvgrace_gpu_vfio_pci"), "nvidia/t4(vfio)"},
		"one left to nouveau":      {bound("nvidia", "nouveau", ""), "nvidia/t4 nvidia/t4(other) nvidia/t4"},
		"nouveau until the driver": {bound("nouveau", "nouveau", "vfio-pci"), "nvidia/t4 nvidia/t4 nvidia/t4(vfio)"},
		"virtual function, host":   {bus{a10, slice}, "nvidia/a10"},
		"virtual function, guest":  {bus{at("00:05.0", 0x1200, 0x1002, 0x74b5)}, "amd/mi300x"},
		"new NVIDIA GPU":           {bus{at("3b:00.0", 0x0302, 0x10de, 0xffff)}, "nvidia/10de-ffff"},
		"new AMD accelerator":      {bus{at("3b:00.0", 0x1200, 0x1002, 0x0fff)}, "amd/1002-0fff"},
		"new Radeon with USB":      {bus{at("03:00.0", 0x0300, 0x1002, 0xffff), at("03:00.2", 0x0c03, 0x1002, 0x73a6)}, "amd/1002-ffff"},
		"new Arc":                  {bus{at("03:00.0", 0x0300, 0x8086, 0xfffe)}, "intel/8086-fffe"},
		"Flex on a guest root bus": {bus{at("00:02.0", 0x0380, 0x8086, 0x56c0)}, "intel/flex-170"},
		"MI300A, though an APU":    {bus{at("01:00.0", 0x1200, 0x1002, 0x74a0), at("01:00.2", 0x1080, 0x1022, 0x14ca)}, "amd/mi300a"},
		"Ryzen graphics":           {bus{at("0e:00.0", 0x0300, 0x1002, 0x164e)}, "absent"},
		"new Ryzen graphics":       {bus{at("c5:00.0", 0x0380, 0x1002, 0xffff), at("c5:00.2", 0x1080, 0x1022, 0x17e0)}, "absent"},
		"Core graphics, in a VM":   {bus{at("01:00.0", 0x0300, 0x8086, 0x3e92)}, "absent"},
		"new Core graphics":        {bus{at("00:02.0", 0x0300, 0x8086, 0xfffe)}, "absent"},
		"NPUs and Gaudi":           {bus{at("01:00.0", 0x1200, 0x8086, 0x7d1d), at("02:00.1", 0x1200, 0x1022, 0x1502), at("03:00.0", 0x1200, 0x1da3, 0x1020)}, "absent"},
		"ATI displays of old BMCs": {bus{at("01:03.0", 0x0300, 0x1002, 0x515e), at("02:03.0", 0x0300, 0x1002, 0x4752)}, "absent"},
		"QEMU, virtio and VMware":  {bus{at("00:01.0", 0x0300, 0x1234, 0x1111), at("00:02.0", 0x0380, 0x1af4, 0x1050), at("00:0f.0", 0x0300, 0x15ad, 0x0405)}, "absent"},
	} {
		t.Run(name, func(t *testing.T) {
			got := GPUs(st.Host(t, fakehost.Host{PCI: tc.bus}, nil))
			if show(got) != tc.want {
				t.Errorf("got %q, want %q; error: %v", show(got), tc.want, got.Err())
			}
		})
	}
}

func TestWhatCannotBeReadIsNeverAMissingGPU(t *testing.T) {
	const (
		gpu     = "sys/devices/pci0000:02/0000:02:00.0"
		audio   = "sys/devices/pci0000:02/0000:02:00.1"
		network = "sys/devices/pci0000:41/0000:41:00.0"
		both    = "nvidia/rtx-4090 nvidia/rtx-a4000"
	)
	h := fakehost.Host{PCI: append(fakehost.MixedWorkstation().PCI, fakehost.Device{Address: "0000:41:00.0", Class: 0x0200, Vendor: 0x15b3})}
	for name, tc := range map[string]struct {
		edits st.Edits
		want  string
	}{
		"no sys":                    {st.Edits{"sys": st.Missing}, "failed"},
		"sys is not mounted":        {st.Edits{"sys": st.EmptyDir}, "failed"},
		"unreadable bus":            {st.Edits{"sys/bus/pci": st.Unreadable}, "failed"},
		"the list is a file":        {st.Edits{"sys/bus/pci/devices": "x"}, "failed"},
		"only the links are there":  {st.Edits{"sys/devices": st.Missing}, "failed"},
		"no PCI bus":                {st.Edits{"sys/bus/pci": st.Missing}, "absent"},
		"an empty PCI bus":          {st.Edits{"sys/bus/pci/devices": st.EmptyDir}, "absent"},
		"a GPU's class":             {st.Edits{gpu + "/class": st.Unreadable}, "failed"},
		"a GPU's vendor":            {st.Edits{gpu + "/vendor": st.Missing}, "failed"},
		"a GPU's id":                {st.Edits{gpu + "/device": ""}, "failed"},
		"a GPU's driver":            {st.Edits{gpu + "/driver": "no link"}, "failed"},
		"a GPU's folder":            {st.Edits{gpu: st.Missing}, "failed"},
		"an audio function's ids":   {st.Edits{audio + "/vendor": st.Unreadable}, both},
		"a network card's class":    {st.Edits{network + "/class": st.Unreadable}, both},
		"a link that is absolute":   {st.Edits{"sys/bus/pci/devices/0000:02:00.0": "-> /" + gpu}, both},
		"a link that climbs beyond": {st.Edits{"sys/bus/pci/devices/0000:02:00.0": "-> ../../../../../../../" + gpu}, both},
	} {
		t.Run(name, func(t *testing.T) {
			got := GPUs(st.Host(t, h, tc.edits))
			if show(got) != tc.want {
				t.Errorf("got %q, want %q; error: %v", show(got), tc.want, got.Err())
			}
		})
	}
}

func TestModelsHaveTheirShortNames(t *testing.T) {
	for want, ids := range map[string][]uint32{
		"k80": {0x10de_102d}, "m60": {0x10de_13f2}, "p4": {0x10de_1bb3}, "p40": {0x10de_1b38},
		"p100": {0x10de_15f7, 0x10de_15f8, 0x10de_15f9, 0x10de_15fc},
		"v100": {0x10de_1db1, 0x10de_1db4, 0x10de_1db5, 0x10de_1db8},
		"t4":   {0x10de_1eb8}, "t4g": {0x10de_1eb4},
		"a10": {0x10de_2236}, "a10g": {0x10de_2237}, "a30": {0x10de_20b7}, "a40": {0x10de_2235}, "a2-a16": {0x10de_25b6},
		"a100": {0x10de_20b0, 0x10de_20b2, 0x10de_20b3, 0x10de_20b5, 0x10de_20f1},
		"l4":   {0x10de_27b8}, "l40": {0x10de_26b5}, "l40s": {0x10de_26b9},
		"h100": {0x10de_2321, 0x10de_2330, 0x10de_2331, 0x10de_2339},
		"h200": {0x10de_2335, 0x10de_233b}, "gh200": {0x10de_2342, 0x10de_2348}, "h20": {0x10de_2329},
		"b200": {0x10de_2901, 0x10de_2909}, "gb200": {0x10de_2941}, "b300": {0x10de_3182}, "gb10": {0x10de_2e12},

		"gtx-1080-ti": {0x10de_1b06}, "rtx-3080": {0x10de_2206, 0x10de_220a, 0x10de_2216},
		"rtx-4070-ti-super": {0x10de_2705}, "rtx-4090": {0x10de_2684}, "rtx-4090-laptop": {0x10de_2717}, "rtx-5090": {0x10de_2b85},
		"rtx-a6000": {0x10de_2230}, "rtx-6000-ada": {0x10de_26b1}, "rtx-pro-6000": {0x10de_2bb1, 0x10de_2bb4, 0x10de_2bb5},

		"mi50": {0x1002_66a1}, "mi100": {0x1002_738c}, "mi210": {0x1002_740f}, "mi250x": {0x1002_7408},
		"mi300x": {0x1002_74a1, 0x1002_74a9}, "mi325x": {0x1002_74a5}, "mi355x": {0x1002_75a3}, "rx-7900": {0x1002_744c},
		"max-1550": {0x8086_0bd5}, "arc-a770": {0x8086_56a0},

		"": {0x10de_22a3, 0x10de_1af1, 0x10de_22ba}, // NVSwitches, audio
	} {
		for _, id := range ids {
			if got := model(id>>16, id&0xffff); got != want {
				t.Errorf("%08x is %q, want %q", id, got, want)
			}
		}
	}
}

func TestGPUsKnowTheirClassAndTheirMachine(t *testing.T) {
	const name = "sys/devices/virtual/dmi/id/product_name"
	for want, edits := range map[string]st.Edits{"ARS-111GL-NHR": nil, "absent": {name: st.Missing}, "failed": {name: st.Unreadable}} {
		gpus, _ := GPUs(st.Host(t, fakehost.Grace(), edits)).Get()
		if len(gpus) != 1 || gpus[0].Class != 0x030200 || st.Show(gpus[0].Host) != want {
			t.Errorf("got %+v, want one 3D controller in %s", gpus, want)
		}
	}
}

func BenchmarkScanOfALargeBus(b *testing.B) {
	h := fakehost.Host{PCI: fakehost.HGXH100().PCI}
	for i := len(h.PCI); i < 315; i++ {
		h.PCI = append(h.PCI, fakehost.Device{Address: fmt.Sprintf("0000:f%x:%02x.0", i/32, i%32), Class: 0x0880, Vendor: 0x8086})
	}
	root := b.TempDir()
	if err := h.Write(root); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if gpus, _ := GPUs(hostfs.Root(root)).Get(); len(gpus) != 8 {
			b.Fatalf("found %d GPUs", len(gpus))
		}
	}
}
