package host_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nodemark/nodemark/detect/internal/host"
	st "github.com/nodemark/nodemark/detect/internal/sourcetest"
	"github.com/nodemark/nodemark/internal/fake/fakehost"
)

func TestCPUIsDescribedFromTheHostsFiles(t *testing.T) {
	const online, info = "sys/devices/system/cpu/online", "proc/cpuinfo"
	x86 := func(vendor, flags string) st.Edits {
		return st.Edits{info: "processor\t: 0\nvendor_id\t: " + vendor + "\nflags\t\t: " + flags + "\nvmx flags\t: vnmi\n"}
	}
	arm := func(implementer string) st.Edits {
		return st.Edits{info: "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: " + implementer + "\n"}
	}
	for name, tc := range map[string]struct {
		edits st.Edits
		want  string
	}{
		"as it is":           {nil, "32 amd x86-64-v3"},
		"one CPU":            {st.Edits{online: "0\n"}, "1 amd x86-64-v3"},
		"some CPUs offline":  {st.Edits{online: "0-3,8,10-11\n"}, "7 amd x86-64-v3"},
		"empty list":         {st.Edits{online: "\n"}, "failed amd x86-64-v3"},
		"backward range":     {st.Edits{online: "7-0"}, "failed amd x86-64-v3"},
		"open range":         {st.Edits{online: "0-"}, "failed amd x86-64-v3"},
		"absurd range":       {st.Edits{online: "0-99999999999"}, "failed amd x86-64-v3"},
		"no sys":             {st.Edits{"sys": st.Missing}, "failed amd x86-64-v3"},
		"no cpuinfo":         {st.Edits{info: st.Missing}, "32 failed failed"},
		"empty cpuinfo":      {st.Edits{info: ""}, "32 failed failed"},
		"absolute link":      {st.Edits{online: "-> /list", "list": "0-4"}, "5 amd x86-64-v3"},
		"link to our own":    {st.Edits{info: "-> ../../../../../../../../proc/self/status"}, "32 failed failed"},
		"level 1":            {x86("GenuineIntel", fakehost.FlagsV1), "32 intel x86-64-v1"},
		"level 2":            {x86("HygonGenuine", fakehost.FlagsV2), "32 hygon x86-64-v2"},
		"level 4":            {x86("GenuineIntel", fakehost.FlagsV4), "32 intel x86-64-v4"},
		"part of AVX-512":    {x86("GenuineIntel", fakehost.FlagsV3+" avx512f avx512cd"), "32 intel x86-64-v3"},
		"a level is missing": {x86("GenuineIntel", fakehost.FlagsV2+" avx512f avx512dq avx512cd avx512bw avx512vl"), "32 intel x86-64-v2"},
		"32-bit":             {x86("GenuineIntel", "fpu sse2"), "32 intel absent"},
		"padded vendor":      {x86("  Shanghai  ", fakehost.FlagsV2), "32 zhaoxin x86-64-v2"},
		"Neoverse":           {arm("0x41"), "32 arm absent"},
		"AmpereOne":          {arm("0xc0"), "32 ampere absent"},
		"new implementer":    {arm("0xEE"), "32 0xee absent"},
		"POWER":              {st.Edits{info: "processor\t: 0\ncpu\t\t: POWER9\n"}, "32 absent absent"},
	} {
		t.Run(name, func(t *testing.T) {
			cpu, _ := host.CPU(st.Host(t, fakehost.Host{CPU: fakehost.PlainServer().CPU}, tc.edits)).Get()
			if got := st.Show(cpu.Count) + " " + st.Show(cpu.Vendor) + " " + st.Show(cpu.Level); got != tc.want {
				t.Errorf("got %q, want %q; %+v", got, tc.want, cpu)
			}
		})
	}
}

const zones, nodes = "proc/zoneinfo", "sys/devices/system/node/"

func zone(node int, name string, mib int) string {
	pages := mib << 20 / os.Getpagesize()
	return fmt.Sprintf("Node %d, zone %8s\n  pages free     7\n        spanned  %d\n        present  %d\n        managed  %d\n  pagesets\n",
		node, name, 2*pages, pages, pages/2)
}

func TestMemoryIsWhatIsPresentInTheNodesWithCPUs(t *testing.T) {
	server := zone(0, "DMA", 15) + zone(0, "DMA32", 1700) + zone(0, "Normal", 126<<10) + zone(0, "Movable", 0) + zone(1, "Normal", 128<<10)
	grace := zone(0, "DMA", 2<<10) + zone(0, "Normal", 478<<10)
	for name, tc := range map[string]struct {
		edits st.Edits
		want  string
	}{
		"a hole counts for nothing":  {st.Edits{zones: server, nodes + "node0/cpulist": "0-31\n", nodes + "node1/cpulist": "32-63\n"}, "256"},
		"a GPU before its driver":    {st.Edits{zones: grace, nodes + "node0/cpulist": "0-71\n", nodes + "node1/cpulist": "\n"}, "480"},
		"and with it":                {st.Edits{zones: grace + zone(1, "Movable", 96<<10), nodes + "node0/cpulist": "0-71\n", nodes + "node1/cpulist": "\n"}, "480"},
		"memory that was plugged in": {st.Edits{zones: grace + zone(0, "Movable", 32<<10), nodes + "node0/cpulist": "0-71\n"}, "512"},
		"a kernel without NUMA":      {st.Edits{zones: grace}, "480"},
		"megabytes of CPUs":          {st.Edits{zones: grace + strings.Repeat("    cpu: 0\n", 200_000) + zone(1, "Normal", 480<<10)}, "960"},
		"unreadable zones":           {st.Edits{zones: st.Unreadable}, "failed"},
		"no zone":                    {st.Edits{zones: ""}, "failed"},
		"a garbled zone":             {st.Edits{zones: grace + "present many"}, "failed"},
		"an unreadable node":         {st.Edits{nodes + "node1/cpulist": st.Unreadable}, "failed"},
		"sys is not mounted":         {st.Edits{"sys": st.EmptyDir}, "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			h := fakehost.Host{MemoryGiB: 258, MemoryBlockMiB: 2048}
			if got := host.MemoryGiB(st.Host(t, h, tc.edits)); st.Show(got) != tc.want {
				t.Errorf("got %s, want %s; error: %v", st.Show(got), tc.want, got.Err())
			}
		})
	}
}

func TestWithoutZonesMemoryComesFromBlocksOrElseMemTotal(t *testing.T) {
	const dir, info = "sys/devices/system/memory", "proc/meminfo"
	const less = "MemTotal:        6500000 kB\n" // 6.2 GiB
	for name, tc := range map[string]struct {
		edits st.Edits
		want  string
	}{
		"blocks win":                      {st.Edits{info: less}, "8"},
		"blocks need no proc":             {st.Edits{"proc": st.Missing}, "8"},
		"an offline block":                {st.Edits{dir + "/memory3/online": "0\n"}, "6"},
		"a GPU's block":                   {st.Edits{nodes + "node1/cpulist": "\n", nodes + "node1/memory3": "-> ../../memory/memory3"}, "6"},
		"only a state file":               {st.Edits{dir + "/memory9/state": "online\n", dir + "/memory10/state": "offline\n"}, "10"},
		"other entries":                   {st.Edits{dir + "/power/async": "x", dir + "/memory_tiering/uevent": ""}, "8"},
		"half a GiB of blocks":            {st.Edits{dir + "/block_size_bytes": "8000000\n"}, "1"},
		"no blocks":                       {st.Edits{dir: st.Missing, info: less}, "7"},
		"exact MemTotal":                  {st.Edits{dir: st.Missing, info: "MemFree: 1 kB\nMemTotal: 4194304 kB\n"}, "4"},
		"no MemTotal":                     {st.Edits{dir: st.Missing, info: "MemFree: 1 kB\n"}, "failed"},
		"an unreadable block":             {st.Edits{dir + "/memory3/online": st.Unreadable}, "failed"},
		"a block with no state":           {st.Edits{dir + "/memory3": st.EmptyDir}, "failed"},
		"a garbled block":                 {st.Edits{dir + "/memory3/online": "maybe"}, "failed"},
		"a garbled block size":            {st.Edits{dir + "/block_size_bytes": "big"}, "failed"},
		"a block size that leads nowhere": {st.Edits{dir + "/block_size_bytes": "-> nowhere"}, "failed"},
		"sys is not mounted":              {st.Edits{"sys": st.EmptyDir}, "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			tc.edits[zones] = st.Missing
			got := host.MemoryGiB(st.Host(t, fakehost.Host{MemoryGiB: 8, MemoryBlockMiB: 2048}, tc.edits))
			if st.Show(got) != tc.want {
				t.Errorf("got %s, want %s; error: %v", st.Show(got), tc.want, got.Err())
			}
		})
	}
}

func TestBootIDIsOneWordOrAFailure(t *testing.T) {
	for content, want := range map[string]string{
		fakehost.BootID + "\n": fakehost.BootID,
		"\n":                   "failed",
		"no such id":           "failed",
		st.Missing:             "failed",
	} {
		root := st.Host(t, fakehost.Host{}, st.Edits{"proc/sys/kernel/random/boot_id": content})
		if got := st.Show(host.BootID(root)); got != want {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

func TestMemoryIsMeasuredAgainOnlyWhenMemTotalHasChanged(t *testing.T) {
	eight, six := zone(0, "Normal", 8<<10), zone(0, "Normal", 6<<10)
	var memory host.Memory
	for _, step := range []struct{ why, zones, info, want string }{
		{"the first read fails", "garbled", "MemTotal: 8000000 kB", "failed"},
		{"a failure is not kept", eight, "MemTotal: 8000000 kB", "8"},
		{"no zone is read", "garbled", "MemTotal: 8000000 kB", "8"},
		{"a block goes offline", six, "MemTotal: 6000000 kB", "6"},
		{"MemTotal is gone", eight, st.Missing, "8"},
		{"and so nothing is kept", six, st.Missing, "6"},
	} {
		got := memory.GiB(st.Host(t, fakehost.Host{}, st.Edits{zones: step.zones, "proc/meminfo": step.info}))
		if st.Show(got) != step.want {
			t.Errorf("%s: got %s, want %s; error: %v", step.why, st.Show(got), step.want, got.Err())
		}
	}
}
