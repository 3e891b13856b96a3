package cli

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

// startTime is how long the process runs at full speed. A collection, or a single
// processor for both the hardware and the API server, would delay the first patch.
const startTime = time.Second

// keepSmall fits Go's defaults to a process that mostly sleeps, unless the environment has chosen others.
func (p Process) keepSmall() {
	isSet := func(name string) bool {
		return slices.ContainsFunc(p.Environ, func(item string) bool { return strings.HasPrefix(item, name+"=") })
	}
	if !isSet("GOMAXPROCS") {
		// Each processor has caches and a collector thread, and a node can have hundreds.
		runtime.GOMAXPROCS(min(2, runtime.GOMAXPROCS(0)))
		time.AfterFunc(startTime, func() { runtime.GOMAXPROCS(1) })
	}
	if !isSet("GOGC") {
		// The heap may grow to 2 MiB, not 4, before it is collected.
		time.AfterFunc(startTime, func() { debug.SetGCPercent(50) })
	}
}
