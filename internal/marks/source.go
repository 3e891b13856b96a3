package marks

import (
	"slices"
	"strings"
)

// The sources of marks, besides those that package facts names.
const (
	SourceSettings    = "settings"
	SourceGFD         = "gfd"
	SourceAutoscaler  = "autoscaler"
	SourceGPUFault    = "gpu-fault"
	SourceServicing   = "servicing"
	SourceMaintenance = "maintenance"
	SourceStartup     = "readiness"
)

// IsTransient reports whether the marks of a source show a state that the node will leave again.
func IsTransient(source string) bool {
	return slices.Contains([]string{SourceStartup, SourceGPUFault, SourceServicing, SourceMaintenance}, source)
}

// JoinSource names a part of a source, such as one rule: rules:canary.
func JoinSource(source, part string) string { return source + ":" + part }

// SplitSource undoes JoinSource.
func SplitSource(name string) (source, part string) {
	source, part, _ = strings.Cut(name, ":")
	return source, part
}

// IsFrom reports whether the mark comes from a source or from a part of it.
func (m Mark) IsFrom(source string) bool {
	parent, _ := SplitSource(m.Source)
	return m.Source == source || parent == source
}
