package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/nodemark/nodemark/test/internal/rig"
)

// proxy stands between one agent and the API server.
type proxy struct {
	member *member
	// writes counts all that the agent has tried, and nodeWrites those of its Node or status.
	writes, nodeWrites atomic.Int64
	spell              atomic.Pointer[spell]

	mu sync.Mutex
	// armed faults each wait for a request that they fit.
	armed []step
	// cutWatch ends the watch that is open, if any.
	cutWatch *context.CancelFunc
}

// onRequest makes a fault that meets one of the agent's next requests.
func onRequest(k kind, weight int) fault {
	return fault{k, weight, func(_ context.Context, m *member, r roll) error {
		if !m.inLull() {
			m.proxy.arm(k, r)
		}
		return nil
	}}
}

// inLull is true for every other stretch of steps. It takes several good requests
// in a row to get a slot, so without lulls the limits would hardly be put to the test.
func (m *member) inLull() bool { return (m.steps/40+m.index)%2 == 0 }

// arm drops the oldest of too many, so that some requests of a quiet agent get through.
func (p *proxy) arm(k kind, r roll) {
	const most = 4
	p.mu.Lock()
	defer p.mu.Unlock()
	p.armed = append(p.armed[max(0, len(p.armed)-most+1):], step{fault{kind: k}, r})
}

func (p *proxy) disarm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.armed = nil
	p.spell.Store(nil)
}

// take returns the first armed fault that fits the request, or the zero step.
func (p *proxy) take(r rig.Request) (s step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.armed, func(s step) bool { return fits(s.kind, r) }); i >= 0 {
		s = p.armed[i]
		p.armed = slices.Delete(p.armed, i, i+1)
	}
	return s
}

func fits(k kind, r rig.Request) bool {
	switch query := r.URL.Query(); k {
	case overtaken:
		return r.IsNodePatch()
	case lostReply, conflict:
		return r.IsWrite() && !strings.HasSuffix(r.URL.Path, "/events")
	case watchExpired:
		return query.Has("watch") && !query.Has("sendInitialEvents")
	default:
		return true
	}
}

func breakWatch(_ context.Context, m *member, _ roll) error {
	if m.proxy.cut() {
		m.run.delivered.add(watchBroken, 1)
	}
	return nil
}

func expireWatch(_ context.Context, m *member, r roll) error {
	m.proxy.arm(watchExpired, r)
	m.proxy.cut()
	return nil
}

func (p *proxy) cut() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	cut := p.cutWatch
	if p.cutWatch = nil; cut != nil {
		(*cut)()
	}
	return cut != nil
}

func (p *proxy) serve(w http.ResponseWriter, r *http.Request, api http.Handler) {
	run, request := p.member.run, rig.Request{Method: r.Method, URL: *r.URL}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the agent was killed
	}
	run.checker.Hear(p.member.Name, r, body)
	if bytes.Contains(body, []byte("reach the reboot helper")) { // only the agent can tell that an order has found no socket
		p.member.helper.meets(helperMissing)
	}
	if run.mutant == noResourceVersion && request.IsNodePatch() {
		body = regexp.MustCompile(`"resourceVersion":"\d+",?`).ReplaceAll(body, nil)
	}
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	if request.IsWrite() {
		if p.writes.Add(1); strings.HasPrefix(r.URL.Path, "/api/v1/nodes/") {
			p.nodeWrites.Add(1)
		}
	}

	if p.spell.Load().meet(w, request, body) {
		return
	}
	switch s := p.take(request); {
	case s.kind == conflict:
		p.refuse(w, s.kind, http.StatusConflict, "Conflict")
	case s.kind == serverError:
		p.refuse(w, s.kind, http.StatusInternalServerError, "InternalError")
	case s.kind == throttled:
		// With the header client-go tries again by itself. Without it the agent has to.
		if seconds := pick(&s.roll, "", "", "0", "0", "1"); seconds != "" {
			w.Header().Set("Retry-After", seconds)
		}
		p.refuse(w, s.kind, http.StatusTooManyRequests, "TooManyRequests")
	case s.kind == watchExpired:
		p.expire(w, r, api)
	case request.IsWrite():
		p.write(w, r, api, s.kind)
	case r.URL.Query().Has("watch"):
		p.watch(w, r, api)
	case r.Method == http.MethodGet && r.URL.Path == "/api/v1/nodes/"+p.member.Name:
		p.read(w, r, api)
	default:
		api.ServeHTTP(w, r)
	}
}

// read shows the checker the version of its Node that the agent is about to be told.
func (p *proxy) read(w http.ResponseWriter, r *http.Request, api http.Handler) {
	r.Header.Del("Accept-Encoding")
	reply := httptest.NewRecorder()
	api.ServeHTTP(reply, r)
	object, _, _ := scheme.Codecs.UniversalDeserializer().Decode(reply.Body.Bytes(), nil, nil)
	if node, ok := object.(*corev1.Node); ok {
		p.member.run.checker.Read(node)
	}
	relay(w, reply)
}

func (p *proxy) refuse(w http.ResponseWriter, k kind, code int, reason string) {
	p.member.run.delivered.add(k, 1)
	writeStatus(w, code, reason)
}

func writeStatus(w http.ResponseWriter, code int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","message":"chaos","reason":%q,"code":%d}`, reason, code)
}

func (p *proxy) write(w http.ResponseWriter, r *http.Request, api http.Handler, k kind) {
	run := p.member.run
	if !run.writing.TryRLock() {
		panic(http.ErrAbortHandler) // the API server is restarting
	}
	defer run.writing.RUnlock()
	p.member.scheduling.Lock()
	defer p.member.scheduling.Unlock()
	// A write that is on its way lands even if its sender dies.
	ctx := context.WithoutCancel(r.Context())
	if k == overtaken {
		// It fails if the Node is being registered again, and then does not count.
		if changed, _ := p.member.write(ctx, func(node *corev1.Node) { setTaint(node, "example.com/late", fmt.Sprint(run.stamps.Add(1))) }); changed {
			run.delivered.add(k, 1)
		}
	}
	reply := httptest.NewRecorder()
	api.ServeHTTP(reply, r.WithContext(ctx))
	if k == lostReply && reply.Code < http.StatusMultipleChoices {
		run.delivered.add(k, 1)
		panic(http.ErrAbortHandler)
	}
	relay(w, reply)
}

func (p *proxy) watch(w http.ResponseWriter, r *http.Request, api http.Handler) {
	ctx, cut := context.WithCancel(r.Context())
	defer cut()
	p.mu.Lock()
	p.cutWatch = &cut
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.cutWatch == &cut {
			p.cutWatch = nil
		}
	}()
	api.ServeHTTP(w, r.WithContext(ctx))
}

// expire asks for a version from before the API server started, so that the refusal is a real one.
func (p *proxy) expire(w http.ResponseWriter, r *http.Request, api http.Handler) {
	r = r.Clone(r.Context())
	query := r.URL.Query()
	query.Set("resourceVersion", "1")
	query.Set("timeoutSeconds", "1")
	r.URL.RawQuery = query.Encode()
	r.Header.Del("Accept-Encoding")
	reply := httptest.NewRecorder()
	api.ServeHTTP(reply, r)
	if !strings.Contains(reply.Body.String(), "too old resource version") {
		panic(http.ErrAbortHandler)
	}
	p.member.run.delivered.add(watchExpired, 1)
	relay(w, reply)
}

func relay(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // the agent may have been killed
}
