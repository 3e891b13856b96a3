package checker

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"
)

// maxRequestSize is the most bytes that an owner's request may have.
const maxRequestSize = 1024

// spelled is an owner's request as its annotation spells it.
type spelled struct {
	Action, Reason, By, ID string
	Until                  time.Time
	Force, InWindow        bool
}

func readSpelled(text string) (s spelled, ok bool) {
	if text == "true" {
		return s, true
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	ok = len(text) <= maxRequestSize && decoder.Decode(&s) == nil
	return s, ok && (s.Action == "" || readAction(s.Action) != unreadable)
}

// ownersRequest reads an annotation, if it is an owner's. One that cannot be read keeps what the record has of it.
func (n *node) ownersRequest(v *version, key string, listed causes) (c cause, stands bool) {
	if c.name = key; !c.owned() || v.Annotations[key] == "false" {
		return c, false
	}
	if s, ok := readSpelled(v.Annotations[key]); ok {
		c.action, c.forced, c.id = readAction(cmp.Or(s.Action, n.Action)), s.Force, s.ID
		stands = s.Until.IsZero() || s.Until.After(time.Now())
	} else if v.lost() {
		c, stands = listed.find(key)
	} else {
		c, stands = v.record.causes.find(key)
	}
	c.waits = waits{maxNodes: !c.forced, minServing: !c.forced}
	return c, stands
}
