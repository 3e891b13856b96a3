package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"sync"

	"github.com/nodemark/nodemark/internal/facts"
)

// shape is what a value must look like, to tell it from an error page.
type shape struct {
	name    string // for errors: "a zone"
	pattern string // must match all of the value
}

// freeText is one line that is neither markup nor JSON.
const freeText = `[^<{\pC\x{FFFD}][^\p{Cc}\x{FFFD}]*`

func (s shape) fits(value string) bool {
	return len(value) <= 1024 && regexp.MustCompile(`^(?:`+s.pattern+`)$`).MatchString(value)
}

// text returns a value that is served as plain text.
func (c *client) text(ctx context.Context, r request, want shape) facts.Fact[string] {
	answer, err := c.do(ctx, r)
	if err != nil {
		return facts.Fail[string](err)
	}
	if !want.fits(answer.body) {
		return facts.Fail[string](c.failure(r, replyError("is not "+want.name)))
	}
	return facts.Of(answer.body)
}

// optional makes a key absent if it is not served. Any other key must exist.
func optional(f facts.Fact[string]) facts.Fact[string] {
	if hasStatus(f.Err(), http.StatusNotFound) {
		return facts.None[string]()
	}
	return f
}

// document is a JSON object. Its fields are decoded singly, so that a bad one
// costs no other.
type document struct {
	fields map[string]json.RawMessage
	fail   func(replyError) error
}

func (c *client) document(ctx context.Context, r request) facts.Fact[document] {
	answer, err := c.do(ctx, r)
	if err != nil {
		return facts.Fail[document](err)
	}
	d := document{fail: func(err replyError) error { return c.failure(r, err) }}
	if json.Unmarshal([]byte(answer.body), &d.fields) != nil {
		return facts.Fail[document](d.fail("is not a JSON object"))
	}
	return facts.Of(d)
}

// field returns a string that must be there.
func (d document) field(name string, want shape) facts.Fact[string] {
	var value string
	if json.Unmarshal(d.fields[name], &value) != nil || !want.fits(value) {
		return facts.Fail[string](d.fail(replyError("does not have " + want.name + " in the field " + name)))
	}
	return facts.Of(value)
}

// optionalField returns a string that is absent if missing, null or empty.
func (d document) optionalField(name string, want shape) facts.Fact[string] {
	switch string(d.fields[name]) {
	case ``, `null`, `""`:
		return facts.None[string]()
	}
	return d.field(name, want)
}

// inParallel asks for several keys at once, so that one that hangs does not use
// up the time of the others.
func inParallel(asks ...func()) {
	var wg sync.WaitGroup
	for _, ask := range asks {
		wg.Go(ask)
	}
	wg.Wait()
}

// requireAnyKey returns i if any key is known. Otherwise nothing shows that the
// service is this cloud's, and its 404s must not pass for absent keys. Every
// caller has a key that must exist, and so has failed.
func requireAnyKey(i facts.Instance) facts.Fact[facts.Instance] {
	var err error
	for _, key := range []facts.Fact[string]{i.Zone, i.Type, i.Region, i.CapacityType} {
		if key.State() == facts.Known {
			return facts.Of(i)
		}
		err = cmp.Or(err, key.Err())
	}
	return facts.Fail[facts.Instance](err)
}
