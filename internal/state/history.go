package state

import (
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/config"
)

// The bounds keep the history to a few KiB.
const (
	maxOutings      = 10
	maxOutingCauses = 4
	maxOutingText   = 100
)

// Outing is one time that the node was out of service.
type Outing struct {
	// Aborted is set if a drain was given up at its timeout.
	Aborted bool      `json:"aborted,omitempty"`
	Began   time.Time `json:"began"`
	// Causes are the first few that were admitted.
	Causes []OutingCause `json:"causes,omitempty"`
	// Ended is zero while it lasts.
	Ended time.Time `json:"ended,omitzero"`
	// Reached is the furthest phase before the way back.
	Reached Phase `json:"reached,omitempty"`
}

// OutingCause is what is kept of a Cause.
type OutingCause struct {
	Action config.Action `json:"action,omitempty"`
	By     string        `json:"by,omitempty"`
	Key    string        `json:"key"`
	// Reason is a request's, or what a signal has announced.
	Reason string `json:"reason,omitempty"`
}

// History holds the last outings, oldest first.
type History []Outing

// With returns the history, brought up to date with where the maintenance stands.
func (h History) With(m Maintenance, now time.Time) History {
	h = slices.Clone(h)
	open := len(h) > 0 && h[len(h)-1].Ended.IsZero()
	switch {
	case m.Phase.IsOut() && !open:
		h = append(h[max(0, len(h)+1-maxOutings):], Outing{Began: Timestamp(now)})
	case !m.Phase.IsOut() && open:
		h[len(h)-1].Ended = Timestamp(now)
	}
	if m.Phase.IsOut() || open {
		h[len(h)-1].note(m)
	}
	return h
}

// AbortsBefore counts the drains that were given up in a row, if m is a new try after them.
func (h History) AbortsBefore(m Maintenance) (n int) {
	ended := slices.DeleteFunc(slices.Clone(h), func(o Outing) bool { return o.Ended.IsZero() })
	if len(ended) == 0 || !ended[len(ended)-1].Ended.Equal(m.Since) {
		return 0
	}
	for n < len(ended) && ended[len(ended)-1-n].Aborted {
		n++
	}
	return n
}

func (o *Outing) note(m Maintenance) {
	o.Aborted = o.Aborted || slices.ContainsFunc(m.Causes, func(c Cause) bool { return c.Aborted })
	if m.Phase.IsOut() && m.Phase != Recovering && slices.Index(Phases(), m.Phase) > slices.Index(Phases(), o.Reached) {
		o.Reached = m.Phase
	}
	o.Causes = slices.Clone(o.Causes)
	for _, c := range m.Causes.Admitted() {
		kept := OutingCause{Key: c.Key(), Action: c.Action, Reason: shorten(c.Reason, maxOutingText), By: shorten(c.By, maxOutingText)}
		if len(c.Notices) > 0 {
			kept.Reason = shorten(c.Notices[0].Detail, maxOutingText)
		}
		// A request that is replaced is another one. What a signal says may change, and its source may fall silent.
		i := slices.IndexFunc(o.Causes, func(had OutingCause) bool { return had == kept || had.Key == kept.Key && !IsRequest(c.Name) })
		if i < 0 && len(o.Causes) < maxOutingCauses {
			o.Causes = append(o.Causes, kept)
		}
	}
}
