package state

import (
	"strings"
	"time"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/openjson"
)

// Phase is how far a maintenance has come: the value of the label marks.MaintenanceState.
type Phase string

// The phases.
const (
	InService  Phase = ""
	Pending    Phase = "pending"
	Settling   Phase = "settling"
	Excluded   Phase = "excluded"
	Draining   Phase = "draining"
	Drained    Phase = "drained"
	Rebooting  Phase = "rebooting"
	Recovering Phase = "recovering"
)

// Phases returns those of a maintenance, in their order.
func Phases() []Phase {
	return []Phase{Pending, Settling, Excluded, Draining, Drained, Rebooting, Recovering}
}

// IsOut reports whether the phase is past pending.
func (p Phase) IsOut() bool { return p != InService && p != Pending }

// HasDrain reports whether a drain has begun in the phase, or is over.
func (p Phase) HasDrain() bool { return p == Draining || p == Drained || p == Rebooting }

// Reason returns the phase as the reason of a condition.
func (p Phase) Reason() string {
	if p == InService {
		return "InService"
	}
	return strings.ToUpper(string(p[:1])) + string(p[1:])
}

// Servicing is the state of the maintenance stage.
type Servicing struct {
	// Maintenance is the zero value while the node is in service.
	Maintenance Maintenance `json:"maintenance,omitzero"`
	// Reboots holds, for each provider event that a reboot settles, the boot that the event is to end.
	Reboots map[string]string `json:"notices,omitempty"`
	Reboot  Reboot            `json:"reboot,omitzero"`
	// Rebooted holds the causes that have had their reboot, for as long as they stand.
	Rebooted Answers `json:"rebooted,omitempty"`
	History  History `json:"history,omitempty"`
}

// Maintenance records a maintenance in progress.
type Maintenance struct {
	Phase  Phase  `json:"state"`
	Causes Causes `json:"causeDetails,omitempty"`
	// Action is the strongest of the admitted causes', or of all while the node is pending.
	Action config.Action `json:"action,omitempty"`
	Since  time.Time     `json:"since"`
	BootID string        `json:"bootID,omitempty"` // the boot in which it started
	// Answered holds the ids of the requests that the phase is an answer to.
	Answered []string  `json:"answered,omitempty"`
	Blockers []Blocker `json:"blockers,omitempty"`
	// Claim names this maintenance's request for a slot. A Lease's holder whose
	// Node has another claim, or none, holds nothing.
	Claim string `json:"claim,omitempty"`
	// ExcludedAt is when the node left the load balancers. The settle time runs from here.
	ExcludedAt time.Time `json:"excludedAt,omitzero"`
	// Cordoned is set once the node has been seen cordoned, so that an uncordon is respected.
	Cordoned bool `json:"cordoned,omitempty"`
	// OthersCordon is set once someone else has cordoned or uncordoned the node, or is going to.
	OthersCordon bool `json:"othersCordon,omitempty"`
	// DrainSince is when the drain that is under way began.
	DrainSince time.Time `json:"drainSince,omitzero"`
	// DrainedFor holds the digests of the requests that the drain answers, with commas. Another one calls for a new look at the pods.
	DrainedFor string `json:"request,omitempty"`
	// KeptVolumes counts the claims of the pods that the drain has left on the node.
	KeptVolumes int `json:"keptVolumes,omitempty"`
	// Unattended is set by cleanup: with no agent there, a person may end the maintenance by hand.
	Unattended bool `json:"unattended,omitempty"`

	unknown openjson.Unknown
}
