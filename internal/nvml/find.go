//go:build linux

package nvml

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"syscall"

	"github.com/nodemark/nodemark/internal/hostfs"
)

const (
	libraryName = "libnvidia-ml.so.1"
	// driverContainer is where the GPU operator mounts the root of its driver container.
	driverContainer = "/run/nvidia/driver"
)

// location is a folder that may hold the library.
type location struct {
	root string // what an absolute link in dir is relative to
	dir  string
}

// locations returns where to look, best first. What an installer has put beside
// the system's own folders outranks them, since they may hold leftovers.
func locations(host hostfs.Root) []location {
	cpu := thisArchitecture().name
	multiarch := "/usr/lib/" + cpu + "-linux-gnu"
	bottlerocket := "/" + cpu + "-bottlerocket-linux-gnu/sys-root/usr/lib"
	all := []location{
		{driverContainer, multiarch},
		{driverContainer, "/usr/lib64"},
		{"/", "/home/kubernetes/bin/nvidia/lib64"}, // GKE
		{"/", "/usr/local/nvidia/lib64"},           // AKS
		{"/", bottlerocket + "/nvidia/tesla"},
		{"/", bottlerocket},
		{"/", "/usr/local/glibc/usr/lib"}, // Talos, older
		{"/", multiarch},                  // Debian, Ubuntu
		{"/", "/usr/lib64"},               // Amazon Linux, RHEL, SUSE
		{"/", "/usr/local/lib"},           // Talos
		{"/", "/usr/lib"},
	}
	for _, dir := range linkerFolders(host) { // Flatcar
		all = append(all, location{"/", dir})
	}
	return all
}

// findLibrary returns the path at which the user uid should load the host's
// library. Only the one of the loaded kernel module's version can work, so that
// wins; if no file name shows that version, the first one does.
func findLibrary(host hostfs.Root, uid int) (string, error) {
	module, _ := host.ReadString("/sys/module/nvidia/version") // there is none until the driver loads

	var first string
	var refusal error
	for _, p := range locations(host) {
		library, err := p.library(host, uid)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		case err != nil:
			refusal = cmp.Or(refusal, err)
		case filepath.Base(library) == "libnvidia-ml.so."+module:
			return library, nil
		default:
			first = cmp.Or(first, library)
		}
	}

	const advice = "install the driver, wait for its installer, or set NODEMARK_NVML_LIBRARY"
	switch {
	case first != "":
		return first, nil
	case refusal != nil:
		return "", fmt.Errorf("no usable NVIDIA driver yet: %w; %s", refusal, advice)
	default:
		return "", fmt.Errorf("no NVIDIA driver yet: the host has no %s in the usual folders or those of its ld.so.conf; %s", libraryName, advice)
	}
}

// library returns the library in p, with every link resolved, if it is fit to load.
func (p location) library(host hostfs.Root, uid int) (string, error) {
	root, err := host.Sub(p.root)
	if err != nil {
		return "", err
	}
	library, err := root.Resolve(path.Join(p.dir, libraryName))
	if err != nil {
		return "", err
	}
	top, err := host.Resolve("/")
	if err != nil {
		return "", err
	}
	if err := checkLoadable(library); err != nil {
		return "", err
	}
	return library, checkTrusted(library, top, uid)
}
