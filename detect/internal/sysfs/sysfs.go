// Package sysfs holds what the sources share for reading the host's /sys and /proc.
package sysfs

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/nodemark/nodemark/internal/hostfs"
)

// CheckMounted returns nil if name exists, or if the host's sysfs is there and lacks it.
// A /sys that is not mounted must never be taken for a kernel that lacks the file.
func CheckMounted(root hostfs.Root, name string) error {
	_, err := root.Stat(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, linkErr := root.Readlink(name); linkErr == nil {
		return err // the link leads into a part that is not mounted
	}
	// An empty /sys is a mount point with nothing on it.
	for _, dir := range []string{"/sys/devices", "/sys/bus", "/sys/class"} {
		if _, err = root.Stat(dir); err == nil {
			return nil
		}
	}
	return fmt.Errorf("find the host's sysfs: %w", err)
}

// Advise adds what to do to an error from reading the host's files.
func Advise(err error) error {
	return fmt.Errorf("%w; check that the host's /sys and /proc are readable under NODEMARK_HOST_ROOT", err)
}
