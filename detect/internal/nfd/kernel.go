package nfd

import (
	"regexp"
	"strings"
)

func kernelVersion(m machine, l labels) {
	full := strings.Trim(regexp.MustCompile(`[^\w.-]`).ReplaceAllString(kernelRelease(m.folder), "_"), "-_.")
	l.set("kernel-version.full", full)

	// A number that is left out, as in 6.8-rc1, gives a label with an empty value.
	if numbers := regexp.MustCompile(`^(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-|$)`).FindStringSubmatch(full); numbers != nil {
		l.set("kernel-version.major", numbers[1])
		l.set("kernel-version.minor", numbers[2])
		l.set("kernel-version.revision", numbers[3])
	}
}

func kernelRelease(root folder) string {
	const file = "/proc/sys/kernel/osrelease"
	release := root.required(file)
	if release == "" || strings.Contains(release, "\n") {
		root.malformed(file, "the kernel's release")
	}
	return release
}
