package nfd

import (
	"slices"
	"strings"
)

const vendorMellanox = "15b3"

// rdma writes two spellings: NFD's code has dropped the "custom-" that its
// manual still shows, and selectors of both kinds are in use.
func rdma(m machine, l labels) {
	verbs, manager := loaded(m, "ib_uverbs"), loaded(m, "rdma_ucm")
	devices, err := m.pciBus()
	m.Fail(err)
	capable := slices.ContainsFunc(devices, func(d pciDevice) bool { return d.vendor == vendorMellanox })
	for _, name := range []string{"rdma", "custom-rdma"} {
		l.flag(name+".capable", capable)
		l.flag(name+".available", verbs && manager)
	}
}

// loaded does without /proc/modules, which some kernels lack, so that a pod need not mount it.
func loaded(m machine, module string) bool {
	if table, err := m.Root.ReadString("/proc/modules"); err == nil {
		return strings.Contains("\n"+table, "\n"+module+" ")
	}
	return m.Sys("module").Has(module + "/initstate") // a module that is built in has none, and does not count
}
