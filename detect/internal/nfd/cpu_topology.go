package nfd

import (
	"strconv"
	"strings"
)

// cpuTopology tells what the processor is made of: threads, kinds of core and coprocessors.
func cpuTopology(m machine, l labels) {
	devices := m.Sys("devices")
	l.flag("cpu-cpu_atom", devices.Has("cpu_atom/cpus"))
	l.flag("cpu-cpu_core", devices.Has("cpu_core/cpus"))
	l.flag("cpu-coprocessor.nx_gzip", devices.Has("vio/ibm,compression-v1/nx_gzip_caps"))

	cpus := m.Sys("devices/system/cpu")
	for _, name := range cpus.Names(".", "cpu[0-9]*") {
		siblings := cpus.Text(name + "/topology/thread_siblings_list")
		if siblings == "" {
			continue // offline
		}
		shared := strings.ContainsAny(siblings, ",-")
		l.set("cpu-hardware_multithreading", strconv.FormatBool(shared))
		if shared {
			break
		}
	}
}
