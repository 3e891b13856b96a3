package nfd

import (
	"fmt"
	"strings"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/hostfs"
)

// The starts of PCI classes.
const (
	classNetwork     = "02"
	classDisplay     = "03"
	classCoprocessor = "0b40"
	classAccelerator = "12"
)

// pciDevice is one function on the bus.
type pciDevice struct {
	dir           hostfs.Root
	class, vendor string // four hexadecimal digits each
}

// pci writes two forms. That with the class is NFD's default. That with the
// vendor alone is what NVIDIA's operators set NFD up for, network cards included.
func pci(m machine, l labels) {
	devices, err := m.pciBus()
	m.Fail(err)
	for _, d := range devices {
		var names []string
		switch {
		case d.in(classDisplay), d.in(classCoprocessor), d.in(classAccelerator):
			names = []string{d.vendor, d.class + "_" + d.vendor}
		case d.in(classNetwork):
			names = []string{d.vendor}
		default:
			continue
		}
		device := sysfs.NewFolder(d.dir)
		sriov := device.Has("sriov_totalvfs")
		m.Fail(device.Err())
		for _, name := range names {
			l.flag("pci-"+name+".present", true)
			l.flag("pci-"+name+".sriov.capable", sriov)
		}
	}
}

func (d pciDevice) in(class string) bool { return strings.HasPrefix(d.class, class) }

// scanPCI returns the devices that can be read, and the error of the first that cannot.
func scanPCI(root hostfs.Root) ([]pciDevice, error) {
	var devices []pciDevice
	host := sysfs.NewFolder(root)
	host.EachDevice("bus/pci/devices", func(_ string, device sysfs.Folder) {
		if class, vendor := device.Hex("class", 24)>>8, device.Hex("vendor", 16); device.Err() == nil {
			devices = append(devices, pciDevice{device.Root, fmt.Sprintf("%04x", class), fmt.Sprintf("%04x", vendor)})
		}
	})
	return devices, host.Err()
}
