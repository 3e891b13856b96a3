package nfd

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/cpuid/v2"

	"github.com/nodemark/nodemark/detect/internal/sourcetest"
	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/internal/hostfs"
)

func TestWellKnownMachinesGetTheirLabels(t *testing.T) {
	for name, tc := range map[string]struct {
		host fakehost.Host
		cpu  cpuid.CPUInfo
	}{
		"plain-server": {fakehost.PlainServer(), x86(cpuid.AMD, 23, 49, cpuid.SHA)},
		"cloud-t4":     {fakehost.CloudT4(), underKVM(withAVX512(x86(cpuid.Intel, 6, 85, cpuid.AVX512VNNI)))},
		"cloud-a100":   {fakehost.CloudA100(), underKVM(withAVX512(x86(cpuid.Intel, 6, 85)))},
		"hgx-h100":     {fakehost.HGXH100(), withAVX512(x86(cpuid.Intel, 6, 143, cpuid.AMXBF16, cpuid.AMXTILE, cpuid.SGX))},
		"workstation":  {fakehost.MixedWorkstation(), x86(cpuid.Intel, 6, 198, cpuid.HYBRID_CPU)},
		"mi300x":       {fakehost.MI300X(), withAVX512(x86(cpuid.AMD, 25, 17))},
		"grace":        {fakehost.Grace(), cpuid.CPUInfo{VendorID: cpuid.ARM, Family: 15, Model: 54512}},
	} {
		t.Run(name, func(t *testing.T) {
			want, err := os.ReadFile("testdata/" + name + ".labels")
			if err != nil {
				t.Fatal(err)
			}
			m := simulate(t, tc.host, nil)
			m.cpu = tc.cpu
			got, failed := summary(m.read())
			if diff := cmp.Diff(strings.Fields(string(want)), got); diff != "" || failed != nil {
				t.Errorf("failed: %v; labels (-want +got):\n%s", failed, diff)
			}
		})
	}
}

func TestReadDescribesTheProcessorThatItRunsOn(t *testing.T) {
	h := fakehost.PlainServer()
	if runtime.GOARCH == "arm64" {
		h = fakehost.Grace()
	}
	found, _ := Read(simulate(t, h, nil).Root).Get()
	got, failed := summary(found)
	flag := map[string]string{"amd64": "X86_64_V1", "arm64": "ASIMD"}[runtime.GOARCH]
	if !slices.Contains(got, "cpu-cpuid."+flag+"=true") || failed != nil {
		t.Errorf("failed: %v; want the flag %s among %v", failed, flag, got)
	}
}

func TestAHostThatIsNotMountedGivesNoAnswers(t *testing.T) {
	for name, e := range map[string]edits{"nothing": nil, "bare mount points": {"sys": emptyDir, "proc": emptyDir, "boot": emptyDir, "etc/os-release": emptyDir}} {
		t.Run(name, func(t *testing.T) {
			m := machine{Folder: sysfs.NewFolder(sourcetest.Host(t, nothing{}, e)), arch: "amd64"}
			for source, found := range m.read() {
				// The processor is asked directly.
				if err := found.Err; source != "cpu" && (len(found.Labels) > 0 || err == nil || !strings.Contains(err.Error(), string(m.Root))) {
					t.Errorf("%s has %v, with the error %v; want only one that names the path", source, found.Labels, err)
				}
			}
		})
	}
}

type nothing struct{}

func (nothing) Write(string) error { return nil }

func TestADamagedFileFailsOnlyTheSourcesThatReadIt(t *testing.T) {
	const (
		cpus = "sys/devices/system/cpu/"
		gpu  = "sys/devices/pci0000:01/0000:01:00.0"
		nic  = "sys/devices/pci0000:1a/0000:1a:00.0"
		usb  = "sys/devices/platform/xhci-hcd/2-1/"
	)
	h := fakehost.MixedWorkstation()
	h.CPU.Count, h.MemoryBlockMiB, h.Fabric = 2, 0, fakehost.HGXH100().Fabric
	config := "boot/config-" + h.Kernel.Release
	for _, tc := range []struct {
		want  string
		edits edits
	}{
		{"cpu-power", edits{cpus + "intel_pstate/status": unreadable}},
		{"cpu-power", edits{cpus + "intel_pstate/status": "passive", cpus + "intel_pstate/no_turbo": unreadable}},
		{"cpu-power", edits{cpus + "intel_pstate/status": "active", cpus + "cpufreq/policy0/affected_cpus": "0", cpus + "cpufreq/policy0/scaling_governor": unreadable}},
		{"cpu-power", edits{cpus + "cpuidle/current_driver": "intel_idle", "sys/module/intel_idle/parameters/max_cstate": "deep"}},
		{"cpu-security", edits{"sys/module/kvm_amd/parameters/sev": unreadable}},
		{"cpu-topology", edits{cpus + "cpu1/topology/thread_siblings_list": unreadable}},
		{"kernel kernel-config", edits{"proc/sys/kernel/osrelease": gone}},
		{"kernel kernel-config", edits{"proc/sys/kernel/osrelease": ""}},
		{"kernel-config", edits{config: unreadable}},
		{"kernel-config", edits{config: ""}},
		{"kernel-config", edits{config: gone, "proc/config.gz": "not gzip at all"}},
		{"kernel-config", edits{"boot": gone}},
		{"kernel-config", edits{config: gone, "usr/lib": gone, "etc/os-release": "ID=arch"}},
		{"memory", edits{"proc/meminfo": gone}},
		{"memory", edits{"sys/bus/node/devices": unreadable}},
		{"memory", edits{"sys/bus/nd/devices/dax0.0/devtype": unreadable}},
		{"network", edits{nic + "/sriov_numvfs": "many"}},
		{"network pci", edits{nic + "/sriov_totalvfs": unreadable}},
		{"pci rdma", edits{gpu + "/class": "<html>"}},
		{"pci rdma", edits{gpu + "/vendor": gone}},
		{"pci rdma", edits{gpu: gone}},
		{"rdma", edits{"sys/module/rdma_ucm/initstate": unreadable}},
		{"selinux", edits{"sys/fs/selinux/enforce": unreadable}},
		{"storage", edits{"sys/devices/platform/storage": gone}},
		{"system", edits{"etc/os-release": unreadable}},
		{"system", edits{"etc/os-release": ""}},
		{"system", edits{"usr/lib/os-release": gone}},
		{"usb", edits{usb + "idVendor": "1a/e"}},
		{"usb", edits{usb + "2-1:1.0/bInterfaceClass": unreadable}},
	} {
		if _, failed := summary(simulate(t, h, tc.edits).read()); strings.Join(failed, " ") != tc.want {
			t.Errorf("with %q the sources %v fail, want %s", tc.edits, failed, tc.want)
		}
	}
}

func TestADeviceThatCannotBeReadHidesNoOther(t *testing.T) {
	const first, port = "sys/devices/pci0000:00/0000:00:01.0/", "sys/devices/platform/xhci-hcd/1-0/"
	h := fakehost.HGXH100()
	h.CPU.Count, h.MemoryBlockMiB, h.USB = 2, 0, fakehost.MixedWorkstation().USB
	want, _ := summary(simulate(t, h, nil).read())

	h.PCI = append(h.PCI, fakehost.Device{Address: "0000:00:01.0", Class: 0x0207, Vendor: 0x15b3, Interface: "eth0"})
	h.USB = append(h.USB, fakehost.USBDevice{Port: "1-0", Class: 0x09})
	for _, e := range []edits{
		{first + "class": unreadable},
		{first + "vendor": "<html>"},
		{first + "sriov_totalvfs": unreadable},
		{port + "idVendor": unreadable},
		{"sys/block/loop0/queue/rotational": unreadable},
	} {
		got, failed := summary(simulate(t, h, e).read())
		if diff := cmp.Diff(want, got); diff != "" || failed == nil {
			t.Errorf("with %q the sources %v fail; labels (-want +got):\n%s", e, failed, diff)
		}
	}
}

func TestADeviceUnpluggedDuringTheScanIsNoFailure(t *testing.T) {
	m := simulate(t, fakehost.Host{Disks: []fakehost.Disk{{Name: "sda"}, {Name: "sdb"}, {Name: "sdc"}}}, nil)
	var seen []string
	m.EachDevice("block", func(name string, device sysfs.Folder) {
		seen = append(seen, name)
		device.Fail(fakehost.Host{Disks: []fakehost.Disk{{Name: "sda"}, {Name: "sdc"}}}.Write(string(m.Root)))
	})
	if err := m.Err(); err != nil || !slices.Equal(seen, []string{"sda", "sdc"}) {
		t.Errorf("saw %v, with the error %v", seen, err)
	}
}

func BenchmarkReadOfALargeMachine(b *testing.B) {
	root := b.TempDir()
	if err := fakehost.HGXH100().Write(root); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		Read(hostfs.Root(root))
	}
}
