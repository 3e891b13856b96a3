package nfd

import (
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
)

func system(m machine, l labels) {
	const file, quotes = "/etc/os-release", `"'`
	text, err := m.Root.ReadString(file)
	if errors.Is(err, fs.ErrNotExist) {
		if fallback, fallbackErr := m.Root.ReadString("/usr/lib/os-release"); fallbackErr == nil {
			text, err = fallback, nil
		}
	}
	m.Fail(err)
	fields := sysfs.Fields(text, "=")
	if len(fields) == 0 {
		m.Malformed(file, "the name of an operating system")
	}
	for _, key := range []string{"ID", "VERSION_ID"} {
		if value, ok := fields[key]; ok {
			l.set("system-os_release."+key, strings.Trim(value, quotes))
		}
	}
	if numbers := regexp.MustCompile(`^(\d+)(?:\.(\d+))?(?:\.|$)`).FindStringSubmatch(strings.Trim(fields["VERSION_ID"], quotes)); numbers != nil {
		l.set("system-os_release.VERSION_ID.major", numbers[1])
		if numbers[2] != "" {
			l.set("system-os_release.VERSION_ID.minor", numbers[2])
		}
	}
}
