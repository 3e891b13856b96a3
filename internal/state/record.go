// Package state holds, as types, what is asked of a node and all that is
// remembered of it. The agent and the commands both read a Node through it.
package state

import (
	"time"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/openjson"
)

// Record is the content of the annotation marks.Owned. The zero Record owns nothing.
type Record struct {
	Owned marks.Ownership
	Stages

	version int
	unknown openjson.Unknown
}

// Stages holds what the plan's stages remember. Each part is given to one stage, and replaced by what that returns.
type Stages struct {
	Health
	Rules
	Servicing
	Readiness
}

// Readiness is the state of the readiness stage.
type Readiness struct {
	// ClosedSince holds, for each startup taint, since when its gates have been closed.
	ClosedSince map[string]time.Time `json:"closed,omitempty"`
	// ReadyInBoot is the boot in which the node was last found ready.
	ReadyInBoot string `json:"readyInBoot,omitempty"`
	// Blockers are what the node waited for when it was last judged.
	Blockers []Blocker `json:"blockers,omitempty"`
}

// Timestamp returns a time as the record holds it.
func Timestamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
