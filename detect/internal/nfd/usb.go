package nfd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
)

func usb(m machine, l labels) {
	labelled := []uint64{0x0e, 0xef, 0xfe, 0xff} // video, miscellaneous, application-specific, vendor-specific
	m.EachDevice("bus/usb/devices", func(name string, device sysfs.Folder) {
		if strings.Contains(name, ":") {
			return // an interface, such as 1-2:1.0 of the device 1-2
		}
		vendor, product := device.Hex("idVendor", 16), device.Hex("idProduct", 16)
		for _, class := range usbClasses(device) {
			l.flag(fmt.Sprintf("usb-%02x_%04x_%04x.present", class, vendor, product), slices.Contains(labelled, class))
		}
	})
}

// usbClasses returns the class of a device, or those of its interfaces if it leaves the class to them.
func usbClasses(device sysfs.Folder) []uint64 {
	if class := device.Hex("bDeviceClass", 8); class != 0 {
		return []uint64{class}
	}
	var classes []uint64
	for _, name := range device.Names(".", "*:*") {
		classes = append(classes, device.Hex(name+"/bInterfaceClass", 8))
	}
	return classes
}
