package nfd

import "strings"

func network(m machine, l labels) {
	interfaces := m.sys("class/net")
	for _, name := range interfaces.names(".", "*") {
		// Each pod adds a virtual interface, which has no device. The bonding driver adds a plain file.
		if home, _ := interfaces.root.Readlink(name); strings.Contains(home, "/devices/virtual/") || name == "bonding_masters" {
			continue
		}
		device := m.sys("class/net/" + name + "/device")
		l.flag("network-sriov.capable", device.number("sriov_totalvfs") > 0)
		l.flag("network-sriov.configured", device.number("sriov_numvfs") > 0)
	}
}
