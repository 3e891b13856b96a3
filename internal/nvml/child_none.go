//go:build !linux || !cgo

package nvml

// Linked says whether this build can be its own child.
const Linked = false

// RunChild fails: this build cannot load the library.
func RunChild(string) error { return errNoNVML }
