package state

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/servicing"
)

// The limits keep a Node's requests, and what the record holds of them, within the room that is kept for maintenance.
const (
	MaxOwners      = 16
	MaxRequestSize = 1 << 10
)

// ErrTooManyOwners is the fault of a request that would be one more than MaxOwners.
var ErrTooManyOwners = fmt.Errorf("the Node has requests of %d other owners, which is the limit", MaxOwners)

// Requests are those of one Node: first the one with no owner, which may ask for nothing, and then each owner's by name.
type Requests []Request

// Requests reads all of the Node's requests.
func (n Node) Requests() Requests {
	all := Requests{n.Request()}
	var answered, fresh []string
	for _, key := range slices.Sorted(maps.Keys(n.Annotations)) {
		if owner, ok := strings.CutPrefix(key, marks.RequestPrefix); !ok {
			continue
		} else if _, ok := n.Record.Maintenance.Causes.Request(owner); ok {
			answered = append(answered, owner)
		} else {
			fresh = append(fresh, owner)
		}
	}
	asking := 0
	for _, owner := range slices.Concat(answered, fresh) { // one too many never takes another's place
		r := n.withDone(n.ownersRequest(owner))
		if r.Cause != "" {
			if asking++; asking > MaxOwners {
				r = Request{Owner: owner, Unreadable: []string{r.Key()}, Fault: ErrTooManyOwners}
			}
		}
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b Request) int { return cmp.Compare(a.Owner, b.Owner) })
	return all
}

// Of returns an owner's request, which asks for nothing if there is none.
func (all Requests) Of(owner string) Request {
	if i := slices.IndexFunc(all, func(r Request) bool { return r.Owner == owner }); i >= 0 {
		return all[i]
	}
	return Request{Owner: owner}
}

// Never reports whether the node is to stay in service, whatever the requests and signals say.
func (all Requests) Never() bool { return all.Of("").Never }

// Standing returns those that ask for maintenance at that time.
func (all Requests) Standing(now time.Time) Requests {
	return slices.DeleteFunc(slices.Clone(all), func(r Request) bool { return !r.Stands(now) || all.Never() })
}

// CheckOwner returns an error unless an owner may have this name.
func CheckOwner(name string) error {
	if name == "" || len(content.IsLabelValue(name)) > 0 {
		return fmt.Errorf("%q cannot be an owner's name: use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end", name)
	}
	return nil
}

// spelledRequest is an owner's request as its annotation spells it.
type spelledRequest struct {
	Action   string `json:"action,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Until    string `json:"until,omitempty"`
	Force    bool   `json:"force,omitempty"`
	InWindow bool   `json:"inWindow,omitempty"`
	By       string `json:"by,omitempty"`
	ID       string `json:"id,omitempty"`
}

// ownersRequest keeps what the agent last made of a request that cannot be read.
func (n Node) ownersRequest(owner string) Request {
	r, err := parseRequest(strings.TrimSpace(n.Annotations[marks.RequestPrefix+owner]))
	if r.Owner = owner; err == nil {
		return r
	}
	last, _ := n.Record.Maintenance.Causes.Request(owner)
	return Request{
		Owner: owner, Cause: last.Name, Action: last.Action, Reason: last.Reason, Until: last.Until, InWindow: last.InWindow, By: last.By, ID: last.ID,
		Unreadable: []string{r.Key()}, Fault: err,
	}
}

func parseRequest(text string) (r Request, err error) {
	var s spelledRequest
	switch on, notBool := config.ParseBool(cmp.Or(strings.ToLower(text), "false")); {
	case len(text) > MaxRequestSize:
		return r, fmt.Errorf("it is past the limit of %d bytes", MaxRequestSize)
	case notBool == nil && !on:
		return r, nil
	case strings.EqualFold(text, servicing.Force):
		s.Force = true
	case notBool != nil:
		if s, err = decodeRequest(text); err != nil {
			return r, err
		}
	}

	r = Request{Cause: servicing.Annotation, Reason: s.Reason, InWindow: s.InWindow, By: s.By, ID: s.ID}
	if s.Force {
		r.Cause = servicing.Force
	}
	if s.Action != "" {
		if r.Action, err = config.ParseAction(s.Action); err != nil {
			return Request{}, fmt.Errorf("%q is not an action", s.Action)
		}
	}
	if s.Until != "" {
		if r.Until, err = parseTime(s.Until); err != nil {
			return Request{}, fmt.Errorf("%q is not a time such as 2030-01-31T18:00:00Z", s.Until)
		}
	}
	if len(content.IsLabelValue(r.ID)) > 0 {
		return Request{}, errors.New("its id is not what a label's value may be")
	}
	return r, nil
}

// decodeRequest refuses unknown fields: with a misspelled until, the node would stay out for good.
func decodeRequest(text string) (s spelledRequest, err error) {
	if !strings.HasPrefix(text, "{") || !json.Valid([]byte(text)) {
		return s, errors.New("it is not one JSON object")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return s, decoder.Decode(&s)
}

// Text returns the value of an owner's annotation. It is empty if the request asks for nothing.
func (r Request) Text() string {
	if r.Cause == "" {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(spelledRequest{string(r.Action), r.Reason, r.untilText(), r.Cause == servicing.Force, r.InWindow, r.By, r.ID}) // it has only strings and booleans
	return strings.TrimSpace(text.String())
}

func (r Request) untilText() string {
	if r.Until == nil {
		return ""
	}
	return r.Until.Format(time.RFC3339)
}
