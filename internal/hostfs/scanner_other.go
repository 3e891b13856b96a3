//go:build !linux

package hostfs

// folder reads nothing: only Linux has a quick way.
type folder struct{}

func openFolder(Root) folder { return folder{} }

func (folder) close() {}

func (folder) read(string, []byte) int { return 0 }
