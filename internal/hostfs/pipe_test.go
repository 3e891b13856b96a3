//go:build unix

package hostfs_test

import (
	"os"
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
	pipe, err := os.OpenFile(filepath.Join(string(root), "pipe"), os.O_RDWR, 0)
	must(t, err)
	defer pipe.Close()
	_, err = pipe.WriteString("1\n")
	must(t, err)
	if _, err := root.ReadString("/pipe"); err == nil {
		t.Error("ReadString read a pipe")
	}
	if _, err := root.ReadDir("/pipe"); err == nil {
		t.Error("ReadDir listed a pipe")
	}
}
