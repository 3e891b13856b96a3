// Package report puts state into words: conditions, events and the commands'
// text. The words are for people, and no code reads them back.
package report

import (
	"fmt"
	"time"
)

// Event is something that people should hear of.
type Event struct {
	Warning bool   `json:"-"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func normal(reason, format string, args ...any) Event {
	return Event{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func warning(reason, format string, args ...any) Event {
	return Event{Warning: true, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }
