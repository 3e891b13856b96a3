package hostfs

import "testing"

// ReadWord would hide a quick way that never works.
func TestTheQuickWayReadsTheKernelsFiles(t *testing.T) {
	s := Root("/proc").Scanner()
	defer s.Close()
	word := make([]byte, 32)
	if got := string(word[:s.folder.read("/sys/kernel/ostype", word)]); got != "Linux\n" {
		t.Errorf("got %q; the quick way needs Linux 5.6", got)
	}
}
