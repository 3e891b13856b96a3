package nfd

import (
	"strings"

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
	m.fail(err)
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
		sriov := folder{d.dir, m.err}.has("sriov_totalvfs")
		for _, name := range names {
			l.flag("pci-"+name+".present", true)
			l.flag("pci-"+name+".sriov.capable", sriov)
		}
	}
}

func (d pciDevice) in(class string) bool { return strings.HasPrefix(d.class, class) }

func scanPCI(m machine) (devices []pciDevice, err error) {
	m.err = &err
	m.eachDevice("bus/pci/devices", func(_ string, device folder) {
		if class, vendor := device.id("class", 4), device.id("vendor", 4); *device.err == nil {
			devices = append(devices, pciDevice{device.root, class, vendor})
		}
	})
	return devices, err
}
