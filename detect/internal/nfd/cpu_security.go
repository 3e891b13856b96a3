package nfd

import (
	"slices"

	"github.com/klauspost/cpuid/v2"
)

// cpuSecurity finds enclaves and confidential computing.
func cpuSecurity(m machine, l labels) {
	hasMemory := func(s cpuid.SGXEPCSection) bool { return s.EPCSize > 0 }
	l.flag("cpu-security.sgx.enabled", m.cpu.SGX.Available && slices.ContainsFunc(m.cpu.SGX.EPCSections, hasMemory))
	l.flag("cpu-security.tdx.protected", m.cpu.Has(cpuid.TDX_GUEST))

	for _, s := range []struct{ name, dir, file string }{
		{"se", "firmware/uv", "prot_virt_host"},
		{"sev", "module/kvm_amd/parameters", "sev"},
		{"sev.es", "module/kvm_amd/parameters", "sev_es"},
		{"sev.snp", "module/kvm_amd/parameters", "sev_snp"},
		{"tdx", "module/kvm_intel/parameters", "tdx"},
	} {
		value := m.Sys(s.dir).Text(s.file)
		l.flag("cpu-security."+s.name+".enabled", value == "Y" || value == "1")
	}
}
