//go:build !linux || !cgo

package nvml

import (
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func TestABuildWithoutNVMLSaysSoIfItsProbeIsMissing(t *testing.T) {
	options := Options{Library: "libnvidia-ml.so.1", Timeout: time.Minute, Command: []string{filepath.Join(t.TempDir(), ProbeProgram)}}
	if err := NewProber(options).Probe(t.Context()).Err(); !errors.Is(err, errNoNVML) {
		t.Errorf("got %v, want %v", err, errNoNVML)
	}
}
