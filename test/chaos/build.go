package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/nodemark/nodemark/test/internal/cluster"
)

// mutant is a check of the agent that is switched off, to show that the checker can fail.
type mutant string

const (
	// noResourceVersion has the proxy take the resourceVersion out of each patch of a Node.
	noResourceVersion mutant = "resource-version"
	// noOwnership builds an agent that takes over any mark in its way.
	noOwnership mutant = "ownership"
	// noLimits builds an agent that waits for no slot.
	noLimits mutant = "limits"
)

// edit replaces one piece of a file of the agent.
type edit struct{ file, sound, unsound string }

func edits() map[mutant]edit {
	return map[mutant]edit{
		noOwnership: {"internal/marks/merge.go", "return p.meet()", "return p.take(nil)"},
		noLimits:    {"internal/plan/maintenance/admission.go", "else if len(c.need) > 0 {", "else if false {"},
	}
}

// buildAgent builds ./agent into dir.
func buildAgent(ctx context.Context, dir string, m mutant) (binary string, err error) {
	root, err := cluster.Root()
	if err != nil {
		return "", err
	}
	binary = filepath.Join(dir, "agent")
	args := []string{"build", "-ldflags=-s -w", "-o", binary}
	if e, ok := edits()[m]; ok {
		overlay, err := e.overlay(root, dir)
		if err != nil {
			return "", fmt.Errorf("mutate the agent: %w", err)
		}
		args = append(args, "-overlay", overlay)
	}
	build := exec.CommandContext(ctx, "go", append(args, "./chaos/agent")...)
	build.Dir = filepath.Join(root, "test")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the agent: %w\n%s", err, output)
	}
	return binary, nil
}

// overlay returns a file for `go build -overlay`. The checkout stays as it is.
func (e edit) overlay(root, dir string) (string, error) {
	original, mutated, overlay := filepath.Join(root, e.file), filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	if bytes.Count(source, []byte(e.sound)) != 1 {
		return "", fmt.Errorf("%s should have %q once; bring the edit in test/chaos/build.go up to date", original, e.sound)
	}
	if err := os.WriteFile(mutated, bytes.Replace(source, []byte(e.sound), []byte(e.unsound), 1), 0o600); err != nil {
		return "", err
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: mutated}})
	if err != nil {
		return "", err
	}
	return overlay, os.WriteFile(overlay, text, 0o600)
}
