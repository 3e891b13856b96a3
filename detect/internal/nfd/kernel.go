package nfd

import (
	"regexp"
	"strings"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
)

func kernelVersion(m machine, l labels) {
	full := strings.Trim(regexp.MustCompile(`[^\w.-]`).ReplaceAllString(kernelRelease(m.Folder), "_"), "-_.")
	l.set("kernel-version.full", full)

	// A number that is left out, as in 6.8-rc1, gives a label with an empty value.
	if numbers := regexp.MustCompile(`^(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-|$)`).FindStringSubmatch(full); numbers != nil {
		l.set("kernel-version.major", numbers[1])
		l.set("kernel-version.minor", numbers[2])
		l.set("kernel-version.revision", numbers[3])
	}
}

func kernelRelease(root sysfs.Folder) string {
	const file = "/proc/sys/kernel/osrelease"
	release := root.Required(file)
	if release == "" || strings.Contains(release, "\n") {
		root.Malformed(file, "the kernel's release")
	}
	return release
}
