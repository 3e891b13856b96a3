package nfd

import (
	"strings"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
)

func network(m machine, l labels) {
	interfaces := m.Sys("class/net")
	for _, name := range interfaces.Names(".", "*") {
		// Each pod adds a virtual interface, which has no device. The bonding driver adds a plain file.
		if home, _ := interfaces.Root.Readlink(name); strings.Contains(home, "/devices/virtual/") || name == "bonding_masters" {
			continue
		}
		device := sysfs.NewFolder(m.Root).Sys("class/net/" + name + "/device")
		l.flag("network-sriov.capable", device.Number("sriov_totalvfs") > 0)
		l.flag("network-sriov.configured", device.Number("sriov_numvfs") > 0)
		m.Fail(device.Err())
	}
}
