package cloud

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
)

const (
	// azureEnableTime is how long the first request may take, as it switches the events on.
	azureEnableTime = 2*time.Minute + 15*time.Second
	// azureEnabledFor is how long they surely stay on. Azure switches them off after a day without a request.
	azureEnabledFor = 23 * time.Hour
)

// azureFeeds only reads. A POST would approve an event for every machine that it lists.
func azureFeeds(c *client) []feed {
	var name facts.Fact[string]
	var enabledUntil time.Time
	return []feed{{kinds: preemption | maintenance, ask: func(ctx context.Context) answer {
		if name.Unknown() {
			name = facts.Then(azureCompute(ctx, c), func(d document) facts.Fact[string] { return d.field("name", shape{"a name", freeText}) })
		}
		self, known := name.Get()
		if !known {
			return answer{err: name.Err()}
		}
		r := azureRequest("scheduledevents?api-version=2020-07-01")
		if time.Now().After(enabledUntil) { // at any other time, such a long wait could hide a preemption
			r.extraTimeout = azureEnableTime
		}
		got, err := c.do(ctx, r)
		if err != nil {
			return answer{err: err}
		}
		enabledUntil = time.Now().Add(azureEnabledFor)
		return c.wrapErrors(r, azureEvents(got.body, self))
	}}}
}

type azureEvent struct {
	EventID, EventType, EventStatus, NotBefore string
	Resources                                  []string
}

// azureEvents picks this machine's events from those of its whole placement group.
func azureEvents(body, self string) (a answer) {
	if body == "" { // how some machines say that there is none
		return a
	}
	var list struct{ Events []json.RawMessage }
	if json.Unmarshal([]byte(body), &list) != nil || list.Events == nil {
		return answer{err: replyError("is not a list of events")}
	}
	for _, raw := range list.Events {
		var e azureEvent
		_ = json.Unmarshal(raw, &e) // a field of the wrong type stays empty
		ours := slices.ContainsFunc(e.Resources, func(name string) bool { return strings.EqualFold(name, self) })
		unnamed := len(e.Resources) == 0 || slices.Contains(e.Resources, "")
		switch {
		case e.EventType == "Freeze":
		case ours:
			a.entries = append(a.entries, e.entry())
		case unnamed:
			a.entries = append(a.entries, entry{kinds: e.entry().kinds, err: errBadEvent})
		}
	}
	return a
}

func (e azureEvent) entry() entry {
	n := facts.Notice{ID: eventID(e.EventID, e.EventType), Detail: "Azure has scheduled the event " + e.EventType, Reboot: e.EventType == "Reboot"}
	started := e.EventStatus == "Started"
	if !started {
		n.At = parseTime("Mon, 2 Jan 2006 15:04:05 GMT", e.NotBefore)
	}
	switch e.EventType {
	case "Preempt", "Terminate":
		return entry{kinds: preemption, Notice: n}
	case "Reboot", "Redeploy":
		if !started && n.At.IsZero() {
			return entry{kinds: maintenance, err: errBadEvent}
		}
		return entry{kinds: maintenance, Notice: n}
	}
	return entry{kinds: preemption | maintenance, err: errBadEvent}
}
