package nfd

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/nodemark/nodemark/detect/internal/host"
)

// hiddenFlags are the x86 flags that NFD leaves out by default.
const hiddenFlags = `AVX10 BMI1 BMI2 CLMUL CMOV CX16 ERMS F16C HTT LZCNT MMX MMXEXT NX POPCNT RDRAND RDSEED RDTSCP
	SGX SGXLC SSE SSE2 SSE3 SSE4 SSE42 SSSE3 TDX_GUEST`

// armFlags are the arm64 flags that NFD knows. It spells them as the kernel
// does, in capitals, and not as package cpuid does.
const armFlags = `AES AFP ASIMD ASIMDDP ASIMDFHM ASIMDHP ASIMDRDM ATOMICS BF16 BTI CPUID CRC32 DCPODP DCPOP DGH DIT
	EBF16 ECV EVTSTRM FCMA FLAGM FLAGM2 FP FPHP FRINT I8MM ILRCPC JSCVT LRCPC MTE MTE3 PACA PACG PMULL RNG RPRES
	SB SHA1 SHA2 SHA3 SHA512 SM3 SM4 SME SMEB16F32 SMEF16F32 SMEF32F32 SMEF64F64 SMEFA64 SMEI16I64 SMEI8I32 SSBS
	SVE SVE2 SVEAES SVEBF16 SVEBITPERM SVEEBF16 SVEF32MM SVEF64MM SVEI8MM SVEPMULL SVESHA3 SVESM4 USCAT WFXT`

// cpuModel describes the processor that this process runs on.
func cpuModel(m machine, l labels) {
	l.set("cpu-model.vendor_id", m.cpu.VendorID.String())
	l.set("cpu-model.family", strconv.Itoa(m.cpu.Family))
	l.set("cpu-model.id", strconv.Itoa(m.cpu.Model))
	l.set("cpu-model.hypervisor", hypervisor(m.cpu))
	switch m.arch {
	case "amd64":
		x86Flags(m.cpu, l)
	case "arm64":
		arm64Flags(m, l)
	}
}

func hypervisor(cpu cpuid.CPUInfo) string {
	switch {
	case !cpu.Has(cpuid.HYPERVISOR):
		return "none"
	case cpu.HypervisorVendorID != cpuid.VendorUnknown:
		return strings.ToLower(cpu.HypervisorVendorID.String())
	}
	return cmp.Or(regexp.MustCompile(`[^\w.-]+`).ReplaceAllString(cpu.HypervisorVendorString, "_"), "unknown")
}

func x86Flags(cpu cpuid.CPUInfo, l labels) {
	hidden := strings.Fields(hiddenFlags)
	for _, flag := range cpu.FeatureSet() {
		l.flag("cpu-cpuid."+flag, !slices.Contains(hidden, flag))
	}
	for level := range cpu.X64Level() {
		l.flag(fmt.Sprintf("cpu-cpuid.X86_64_V%d", level+1), true)
	}
	if cpu.AVX10Level > 0 {
		l.set("cpu-cpuid.AVX10_VERSION", strconv.Itoa(int(cpu.AVX10Level)))
	}
}

// arm64Flags reads no further than the first processor, as all list the same.
func arm64Flags(m machine, l labels) {
	cpu, err := host.FirstProcessor(m.Root)
	m.Fail(err)
	flags, listed := cpu["Features"]
	if !listed {
		m.Malformed("/proc/cpuinfo", "the processor's features")
	}
	known := strings.Fields(armFlags)
	for flag := range strings.FieldsSeq(strings.ToUpper(flags)) {
		l.flag("cpu-cpuid."+flag, slices.Contains(known, flag))
	}
}
