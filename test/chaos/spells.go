package main

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/nodemark/nodemark/test/internal/rig"
)

// slowness is how long a write takes behind a dead webhook. It is longer than a grant of a slot lasts.
const slowness = 3 * time.Second

// spell is a fault that meets every request for a while. It counts once, if any request meets it.
type spell struct {
	kind  kind
	until time.Time
	count func()
}

func forAWhile(k kind, weight int) fault {
	return fault{k, weight, func(_ context.Context, m *member, r roll) error {
		if k == specRefused && !m.policed {
			return nil
		}
		m.proxy.spell.Store(&spell{k, time.Now().Add(pick(&r, 6*pace, 20*pace)), sync.OnceFunc(func() { m.run.delivered.add(k, 1) })})
		if k == linkCut {
			m.proxy.cut()
		}
		return nil
	}}
}

// meet reports whether the spell has answered the request.
func (s *spell) meet(w http.ResponseWriter, r rig.Request, body []byte) (answered bool) {
	switch {
	case s == nil || time.Now().After(s.until):
	case s.kind == linkCut:
		s.count()
		panic(http.ErrAbortHandler)
	case s.kind == slowWrites && r.IsWrite():
		s.count()
		time.Sleep(slowness)
	case s.kind == specRefused && r.Method == http.MethodPatch && bytes.Contains(body, []byte(`"spec":`)):
		s.count()
		writeStatus(w, http.StatusUnprocessableEntity, "Invalid")
		return true
	}
	return false
}
