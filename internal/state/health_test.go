package state

import (
	"testing"

	"github.com/nodemark/nodemark/internal/facts"
)

func TestWhatIsRememberedOfTheGPUsOpensWhole(t *testing.T) {
	text := readFile(t, "testdata/owned-v1-gpu.json")
	r, err := ParseRecord(text)
	if err != nil || len(r.Findings) != 1 {
		t.Fatalf("read as %+v, %v", r, err)
	}
	if f := r.Findings[0]; f.Remapping != facts.RemappingFailed || f.UUID == "" || r.CheckedBoot == "" || r.PausedSince.IsZero() {
		t.Errorf("read as %+v", r)
	}
	if again := encode(t, r); again != text {
		t.Errorf("written back as %s", again)
	}
}
