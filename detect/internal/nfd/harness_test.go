package nfd

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/cpuid/v2"

	"github.com/nodemark/nodemark/detect/internal/sourcetest"
	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/internal/hostfs"
)

type edits = sourcetest.Edits

const (
	gone       = sourcetest.Missing
	unreadable = sourcetest.Unreadable
	emptyDir   = sourcetest.EmptyDir
)

// x86 returns a processor of the third x86-64 level, with further flags.
func x86(vendor cpuid.Vendor, family, model int, flags ...cpuid.FeatureID) cpuid.CPUInfo {
	cpu := cpuid.CPUInfo{VendorID: vendor, Family: family, Model: model}
	cpu.Enable(cpuid.CMOV, cpuid.CMPXCHG8, cpuid.X87, cpuid.FXSR, cpuid.MMX, cpuid.SYSCALL, cpuid.SSE, cpuid.SSE2,
		cpuid.CX16, cpuid.LAHF, cpuid.POPCNT, cpuid.SSE3, cpuid.SSE4, cpuid.SSE42, cpuid.SSSE3,
		cpuid.AVX, cpuid.AVX2, cpuid.BMI1, cpuid.BMI2, cpuid.F16C, cpuid.FMA3, cpuid.LZCNT, cpuid.MOVBE, cpuid.OSXSAVE)
	cpu.Enable(flags...)
	return cpu
}

func withAVX512(cpu cpuid.CPUInfo) cpuid.CPUInfo {
	cpu.Enable(cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512CD, cpuid.AVX512DQ, cpuid.AVX512VL)
	return cpu
}

func underKVM(cpu cpuid.CPUInfo) cpuid.CPUInfo {
	cpu.Enable(cpuid.HYPERVISOR)
	cpu.HypervisorVendorID = cpuid.KVM
	return cpu
}

// simulate returns a machine on which the test's own /proc cannot be seen.
func simulate(t *testing.T, h fakehost.Host, e edits) machine {
	t.Helper()
	m := machine{Folder: sysfs.NewFolder(sourcetest.Host(t, h, e)), self: hostfs.Root(t.TempDir()), arch: "amd64"}
	if h.CPU.Implementer != "" {
		m.arch = "arm64"
	}
	return m
}

// summary returns the labels as sorted name=value lines, and the sources that failed.
func summary(found facts.NFD) (lines, failed []string) {
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if found[name].Err != nil {
			failed = append(failed, name)
		}
		for key, value := range found[name].Labels {
			lines = append(lines, strings.TrimPrefix(key, "feature.node.kubernetes.io/")+"="+value)
		}
	}
	slices.Sort(lines)
	return lines, failed
}
