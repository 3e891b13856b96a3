package state

import (
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/openjson"
	"github.com/nodemark/nodemark/internal/servicing"
)

// Cause is one reason for the node to be in maintenance.
type Cause struct {
	// Name is that of a signal, or a Request's Cause.
	Name   string        `json:"name"`
	Action config.Action `json:"action,omitempty"`
	// Admitted is when it passed its own waits. Until then it does nothing to the node.
	Admitted time.Time `json:"admitted,omitzero"`
	// Until is when a request lapses.
	Until *time.Time `json:"until,omitempty"`

	// Notices are those of a signal that are due.
	Notices []facts.Notice `json:"-"`
	// Unconfirmed is set for a signal that stands only because its source does not answer.
	Unconfirmed bool `json:"-"`

	unknown openjson.Unknown
}

// IsRequest reports whether the name of a cause stands for a request, and not for a signal.
func IsRequest(name string) bool { return name == servicing.Annotation || name == servicing.Force }

// IsAdmitted reports whether the cause holds the node out.
func (c Cause) IsAdmitted() bool { return !c.Admitted.IsZero() }

// Causes are those of one maintenance.
type Causes []Cause

// Find returns the cause of that name. A request is the same cause with or without force.
func (all Causes) Find(name string) (Cause, bool) {
	i := slices.IndexFunc(all, func(c Cause) bool { return c.Name == name || IsRequest(c.Name) && IsRequest(name) })
	if i < 0 {
		return Cause{}, false
	}
	return all[i], true
}

// Request returns the cause that is a request.
func (all Causes) Request() (Cause, bool) { return all.Find(servicing.Annotation) }

// Signals returns the causes that withdrawing a request does not end.
func (all Causes) Signals() Causes {
	return slices.DeleteFunc(slices.Clone(all), func(c Cause) bool { return IsRequest(c.Name) })
}

// Admitted returns the causes that hold the node out.
func (all Causes) Admitted() Causes {
	return slices.DeleteFunc(slices.Clone(all), func(c Cause) bool { return !c.IsAdmitted() })
}

// Action returns the strongest of their actions. It is empty if there is no cause.
func (all Causes) Action() (strongest config.Action) {
	for _, c := range all {
		if strongest == "" || c.Action.Includes(strongest) {
			strongest = c.Action
		}
	}
	return strongest
}

// Names returns the name of each cause.
func (all Causes) Names() (names []string) {
	for _, c := range all {
		names = append(names, c.Name)
	}
	return names
}
