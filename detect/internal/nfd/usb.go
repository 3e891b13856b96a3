package nfd

import (
	"slices"
	"strings"
)

func usb(m machine, l labels) {
	labelled := []string{"0e", "ef", "fe", "ff"} // video, miscellaneous, application-specific, vendor-specific
	m.eachDevice("bus/usb/devices", func(name string, device folder) {
		if strings.Contains(name, ":") {
			return // an interface, such as 1-2:1.0 of the device 1-2
		}
		vendor, product := device.id("idVendor", 4), device.id("idProduct", 4)
		for _, class := range usbClasses(device) {
			l.flag("usb-"+class+"_"+vendor+"_"+product+".present", slices.Contains(labelled, class))
		}
	})
}

// usbClasses returns the class of a device, or those of its interfaces if it leaves the class to them.
func usbClasses(device folder) []string {
	if class := device.id("bDeviceClass", 2); class != "00" {
		return []string{class}
	}
	var classes []string
	for _, name := range device.names(".", "*:*") {
		classes = append(classes, device.id(name+"/bInterfaceClass", 2))
	}
	return classes
}
