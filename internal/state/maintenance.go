package state

import (
	"slices"
	"strings"
	"time"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/openjson"
	"github.com/nodemark/nodemark/internal/servicing"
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
	Recovering Phase = "recovering"
)

// Phases returns those of a maintenance, in their order.
func Phases() []Phase { return []Phase{Pending, Settling, Excluded, Draining, Drained, Recovering} }

// IsOut reports whether the phase is past pending.
func (p Phase) IsOut() bool { return p != InService && p != Pending }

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
}

// Maintenance records a maintenance in progress.
type Maintenance struct {
	Phase Phase `json:"state"`
	// Causes holds the name of each Cause.
	Causes []string      `json:"causes,omitempty"`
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
	// DrainedFor is the digest of the request that the drain answers. Another one calls for a new look at the pods.
	DrainedFor string `json:"request,omitempty"`
	// Unattended is set by cleanup: with no agent there, a person may end the maintenance by hand.
	Unattended bool `json:"unattended,omitempty"`

	unknown openjson.Unknown
}

// IsRequest reports whether the name of a cause stands for a request, and not for a signal.
func IsRequest(cause string) bool { return cause == servicing.Annotation || cause == servicing.Force }

// Requested reports whether a request is among the causes.
func (m Maintenance) Requested() bool { return slices.ContainsFunc(m.Causes, IsRequest) }

// Signals returns the causes that withdrawing a request does not end.
func (m Maintenance) Signals() []string { return slices.DeleteFunc(slices.Clone(m.Causes), IsRequest) }

// Cause is one reason for the node to be in maintenance.
type Cause struct {
	// Name is that of a signal, or a Request's Cause.
	Name   string
	Action config.Action
	// Notices are those of a signal that are due.
	Notices []facts.Notice
	// Unconfirmed is set for a signal that stands only because its source does not answer.
	Unconfirmed bool
}
