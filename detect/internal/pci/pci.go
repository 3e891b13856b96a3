// Package pci finds GPUs on the PCI bus, which takes no driver and no privilege.
package pci

//go:generate go run ./gen -o models_gen.go

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
)

const devicesDir = "/sys/bus/pci/devices"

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
	gpus, err := scan(root)
	switch {
	case err != nil:
		return facts.Fail[[]facts.GPU](fmt.Errorf("look for GPUs: %w", err))
	case len(gpus) == 0:
		return facts.None[[]facts.GPU]()
	}
	host := productName(root)
	for i := range gpus {
		gpus[i].Host = host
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

func scan(root hostfs.Root) ([]facts.GPU, error) {
	if hasBus, err := sysfs.Has(root, devicesDir); !hasBus {
		return nil, err
	}
	entries, err := root.ReadDir(devicesDir)
	if err != nil {
		return nil, sysfs.Advise(err)
	}
	var gpus []facts.GPU
	for _, entry := range entries {
		d := device{root, entry.Name()}
		gpu, err := d.gpu()
		if err != nil && !d.unplugged() {
			return nil, sysfs.Advise(err)
		}
		if gpu != nil {
			gpus = append(gpus, *gpu)
		}
	}
	return gpus, nil
}

// device is one function on the bus.
type device struct {
	root    hostfs.Root
	address string
}

// gpu returns nil if d is no GPU. Class or vendor alone can settle that, so a
// damaged network card costs nothing.
func (d device) gpu() (*facts.GPU, error) {
	class, classErr := d.number("class")
	baseClass := class >> 16
	if classErr == nil && baseClass != baseClassDisplay && baseClass != baseClassAccelerator {
		return nil, nil
	}
	vendor, vendorErr := d.number("vendor")
	if vendorErr == nil && vendorName(vendor) == "" {
		return nil, nil // such as the display of a BMC or a hypervisor
	}
	id, idErr := d.number("device")
	parent, parentErr := d.link("physfn")
	driver, driverErr := d.link("driver")
	if err := cmp.Or(classErr, vendorErr, idErr, parentErr, driverErr); err != nil {
		return nil, err
	}
	// A virtual function is a slice of its parent, which is counted. In a guest
	// it shows no parent, and is the GPU.
	if parent != "" || integrated(vendor, id) {
		return nil, nil
	}
	name := model(vendor, id)
	if name == "" {
		if builtIn, err := d.looksBuiltIn(vendor, baseClass); builtIn || err != nil {
			return nil, err
		}
		name = fmt.Sprintf("%04x-%04x", vendor, id)
	}
	return &facts.GPU{
		Address:     d.address,
		Vendor:      vendorName(vendor),
		Type:        name,
		Class:       class,
		Passthrough: strings.Contains(driver, "vfio") || driver == "pci-stub",
	}, nil
}

// looksBuiltIn judges a device that the table lacks by where it sits.
func (d device) looksBuiltIn(vendor, baseClass uint32) (bool, error) {
	switch vendor {
	case vendorIntel:
		// Its accelerators are NPUs, and a CPU's graphics are on the root bus.
		return baseClass == baseClassAccelerator || strings.HasPrefix(d.address, "0000:00:"), nil
	case vendorAMD:
		// An APU's graphics share their slot with the CPU's security processor.
		slot, _, _ := strings.Cut(d.address, ".")
		neighbour, err := device{d.root, slot + ".2"}.number("vendor")
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		return neighbour == vendorAMDChipset, err
	}
	return false, nil
}

// unplugged reports whether d has left the bus since it was listed.
func (d device) unplugged() bool {
	_, err := d.root.Readlink(d.path(""))
	return errors.Is(err, fs.ErrNotExist)
}

func (d device) number(file string) (uint32, error) {
	text, err := d.root.ReadString(d.path(file))
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 24)
	if err != nil {
		return 0, sysfs.Malformed(d.path(file), "a hexadecimal number")
	}
	return uint32(n), nil
}

// link returns the last element of a link's target, or "" if there is no link.
func (d device) link(file string) (string, error) {
	target, err := d.root.Readlink(d.path(file))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return path.Base(target), err
}

func (d device) path(file string) string { return path.Join(devicesDir, d.address, file) }

func vendorName(vendor uint32) string {
	return map[uint32]string{vendorNVIDIA: facts.NVIDIA, vendorAMD: "amd", vendorIntel: "intel"}[vendor]
}
