package state

import (
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/config"
)

// RebootTime is how long a machine may take from the order to its new boot.
const RebootTime = 15 * time.Minute

// Reboot is the one that a maintenance has decided on. It is on the Node before the order is sent, and outlives a maintenance that is ended after that.
type Reboot struct {
	// BootID is the boot that it is to end.
	BootID string `json:"bootID"`
	// For are the causes that it answers.
	For Answers `json:"for,omitempty"`
	// Ordered is when the helper took the order.
	Ordered time.Time `json:"ordered,omitzero"`
	// Withdrawn is when its causes went, while it could not be told whether the order had been sent.
	Withdrawn time.Time `json:"withdrawn,omitzero"`
}

// Answer names a cause that a reboot is for.
type Answer struct {
	// Assumed is set if the record was lost, so that it cannot be told whether the reboot took place.
	Assumed bool `json:"assumed,omitempty"`
	// At is when the new boot was seen.
	At time.Time `json:"at,omitzero"`
	// ID is a request's. With another one it asks anew.
	ID string `json:"id,omitempty"`
	// Key is the Cause's.
	Key string `json:"key"`
	// Usual is set for a request that named no action.
	Usual bool `json:"usual,omitempty"`
}

// Answers are causes that have had their reboot, or are about to.
type Answers []Answer

// Find returns the answer to a cause.
func (all Answers) Find(c Cause) (Answer, bool) {
	i := slices.IndexFunc(all, func(a Answer) bool {
		_, same := Causes{c}.Find(a.Key)
		return same && a.ID == c.ID
	})
	if i < 0 {
		return Answer{}, false
	}
	return all[i], true
}

// Fulfil returns the reboot that has fulfilled a request, if one has. Such a request holds nothing.
func (all Answers) Fulfil(r Request) (Answer, bool) {
	a, found := all.Find(r.AsCause(""))
	return a, found && r.Cause != "" && (r.Action == config.ActionReboot || r.Action == "" && a.Usual)
}

// idOf returns the id with which an owner's request has had its reboot.
func (all Answers) idOf(owner string) string {
	for _, a := range all {
		if by, isRequest := OwnerOf(a.Key); isRequest && by == owner {
			return a.ID
		}
	}
	return ""
}
