//go:build unix

package hostfs_test

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAPipeIsRefusedWithoutBlocking(t *testing.T) {
	root, _ := newRoot(t)
	must(t, syscall.Mkfifo(filepath.Join(string(root), "pipe"), 0o644))
	if _, err := root.ReadFile("/pipe"); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("ReadFile: %v", err)
	}
	if _, err := root.ReadDir("/pipe"); err == nil {
		t.Error("ReadDir listed a pipe")
	}
}
