// Package sysfs holds what the sources share for reading the host's /sys and /proc.
package sysfs

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/nodemark/nodemark/internal/hostfs"
)

// Has reports whether the host's sysfs has name. A /sys that is not mounted is
// an error, so that it is never taken for a kernel that lacks the file.
func Has(root hostfs.Root, name string) (bool, error) {
	_, err := root.Stat(name)
	if err == nil {
		return true, nil
	}
	if _, linkErr := root.Readlink(name); !errors.Is(err, fs.ErrNotExist) || linkErr == nil {
		return false, Advise(err)
	}
	// An empty /sys is a mount point with nothing on it.
	for _, dir := range []string{"/sys/devices", "/sys/bus", "/sys/class"} {
		if _, err = root.Stat(dir); err == nil {
			return false, nil
		}
	}
	return false, Advise(fmt.Errorf("find the host's sysfs: %w", err))
}

// Advise adds what to do to an error from reading the host's files.
func Advise(err error) error {
	return fmt.Errorf("%w; check that the host's /sys and /proc are readable under NODEMARK_HOST_ROOT", err)
}
