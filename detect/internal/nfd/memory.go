package nfd

import (
	"strings"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
)

func memory(m machine, l labels) {
	l.flag("memory-numa", len(m.Sys("bus/node/devices").Names(".", "*")) > 1)
	l.flag("memory-swap", hasSwap(m))
	m.EachDevice("bus/nd/devices", func(_ string, device sysfs.Folder) {
		l.flag("memory-nv.present", true)
		l.flag("memory-nv.dax", device.Text("devtype") == "nd_dax")
	})
}

// hasSwap does without /proc/swaps, which some kernels lack, so that a pod need not mount it.
func hasSwap(m machine) bool {
	if table, err := m.Root.ReadString("/proc/swaps"); err == nil {
		return strings.Contains(table, "\n") // a row below the heading
	}
	total := strings.Fields(sysfs.Fields(m.Required("/proc/meminfo"), ":")["SwapTotal"])
	return len(total) > 0 && total[0] != "0"
}
