// Package pci finds GPUs on the PCI bus, which takes no driver and no privilege.
package pci

//go:generate go run ./gen -o models_gen.go

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
)

const devicesDir = "bus/pci/devices" // below /sys

const (
	vendorNVIDIA     = 0x10de
	vendorAMD        = 0x1002
	vendorAMDChipset = 0x1022
	vendorIntel      = 0x8086

	baseClassDisplay     = 0x03
	baseClassAccelerator = 0x12
)

// GPUs returns the GPUs, sorted by address. If a device that might be one cannot
// be read, the whole fact fails: a count that is too low would be believed.
func GPUs(root hostfs.Root) facts.Fact[[]facts.GPU] {
	var gpus []facts.GPU
	host := sysfs.NewFolder(root)
	host.EachDevice(devicesDir, func(address string, dir sysfs.Folder) {
		if gpu := (device{dir, host, address}).gpu(); gpu != nil && dir.Err() == nil {
			gpus = append(gpus, *gpu)
		}
	})
	switch {
	case host.Err() != nil:
		return facts.Fail[[]facts.GPU](fmt.Errorf("look for GPUs: %w", sysfs.Advise(host.Err())))
	case len(gpus) == 0:
		return facts.None[[]facts.GPU]()
	}
	// nouveau takes every GPU at boot, and gives them up when NVIDIA's driver is installed.
	// So another driver is there to stay only if it has not taken them all.
	split := slices.ContainsFunc(gpus, facts.GPU.NeedsNVML)
	product := productName(root)
	for i := range gpus {
		gpus[i].Host, gpus[i].OtherDriver = product, gpus[i].OtherDriver && split
	}
	return facts.Of(gpus)
}

func productName(root hostfs.Root) facts.Fact[string] {
	name, err := root.ReadString("/sys/class/dmi/id/product_name")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return facts.None[string]()
	case err != nil:
		return facts.Fail[string](sysfs.Advise(err))
	}
	return facts.Of(name)
}

// device is one function on the bus.
type device struct {
	sysfs.Folder
	host    sysfs.Folder
	address string
}

// gpu returns nil if d is no GPU. Class or vendor alone can settle that, so a
// damaged network card costs nothing.
func (d device) gpu() *facts.GPU {
	classRead := sysfs.NewFolder(d.Root) // its error counts only if the vendor makes GPUs
	class := uint32(classRead.Hex("class", 24))
	baseClass := class >> 16
	if classRead.Err() == nil && baseClass != baseClassDisplay && baseClass != baseClassAccelerator {
		return nil
	}
	vendor := uint32(d.Hex("vendor", 16))
	if vendorName(vendor) == "" {
		return nil // such as the display of a BMC or a hypervisor
	}
	d.Fail(classRead.Err())
	id, parent := uint32(d.Hex("device", 16)), d.Link("physfn")
	_, driver := path.Split(d.Link("driver"))
	// A virtual function is a slice of its parent, which is counted. In a guest
	// it shows no parent, and is the GPU.
	if parent != "" || integrated(vendor, id) || model(vendor, id) == "" && d.looksBuiltIn(vendor, baseClass) {
		return nil
	}
	passthrough := strings.Contains(driver, "vfio") || driver == "pci-stub"
	return &facts.GPU{
		Address:     d.address,
		Vendor:      vendorName(vendor),
		Type:        cmp.Or(model(vendor, id), fmt.Sprintf("%04x-%04x", vendor, id)),
		Class:       class,
		Passthrough: passthrough,
		OtherDriver: vendor == vendorNVIDIA && !passthrough && driver != "" && driver != "nvidia",
	}
}

// looksBuiltIn judges a device that the table lacks by where it sits.
func (d device) looksBuiltIn(vendor, baseClass uint32) bool {
	switch vendor {
	case vendorIntel:
		// Its accelerators are NPUs, and a CPU's graphics are on the root bus.
		return baseClass == baseClassAccelerator || strings.HasPrefix(d.address, "0000:00:")
	case vendorAMD:
		// An APU's graphics share their slot with the CPU's security processor.
		slot, _, _ := strings.Cut(d.address, ".")
		neighbour := path.Join("/sys", devicesDir, slot+".2", "vendor")
		return d.host.Has(neighbour) && d.host.Hex(neighbour, 16) == vendorAMDChipset
	}
	return false
}

func vendorName(vendor uint32) string {
	switch vendor {
	case vendorNVIDIA:
		return facts.NVIDIA
	case vendorAMD:
		return "amd"
	case vendorIntel:
		return "intel"
	}
	return ""
}
