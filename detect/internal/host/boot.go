// Package host reads the boot, processors and memory from the host's sys and
// proc, so that a container's limits make no difference.
package host

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
)

// BootID returns the id that the kernel drew at boot.
func BootID(root hostfs.Root) facts.Fact[string] {
	const file = "/proc/sys/kernel/random/boot_id"
	id, err := root.ReadString(file)
	if err == nil && (len(id) > 64 || len(strings.Fields(id)) != 1) {
		err = sysfs.Malformed(file, "one id")
	}
	return result("read the boot id", id, err)
}

// BootTime returns when the host booted, to the second.
func BootTime(root hostfs.Root) facts.Fact[time.Time] {
	const file = "/proc/stat"
	stat, err := root.ReadString(file)
	seconds, parseErr := strconv.ParseInt(sysfs.Fields(stat, " ")["btime"], 10, 64)
	if err == nil && (parseErr != nil || seconds < 0) {
		err = sysfs.Malformed(file, "a line btime with a number")
	}
	return result("read the boot time", time.Unix(seconds, 0).UTC(), err)
}

// Boot remembers when the host booted. It is not for concurrent use.
type Boot struct {
	id       string
	earliest time.Time
}

// Time returns the earliest BootTime that it has seen in this boot. The kernel
// gives the wall clock minus the uptime, so setting the clock forward would make
// the boot seem later than events that followed it.
func (b *Boot) Time(root hostfs.Root) facts.Fact[time.Time] {
	if id, known := BootID(root).Get(); known && id != b.id {
		*b = Boot{id: id}
	}
	return facts.Map(BootTime(root), func(t time.Time) time.Time {
		if b.earliest.IsZero() || t.Before(b.earliest) {
			b.earliest = t
		}
		return b.earliest
	})
}

func result[T any](action string, value T, err error) facts.Fact[T] {
	if err != nil {
		return facts.Fail[T](sysfs.Advise(fmt.Errorf("%s: %w", action, err)))
	}
	return facts.Of(value)
}
