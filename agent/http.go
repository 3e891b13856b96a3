package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/nodemark/nodemark/internal/setting"
)

// Anyone on the node's network can connect, so what all clients can hold of the agent's memory is bounded.
const (
	maxHeaderBytes = 8 << 10
	maxConnections = 32
)

// serve starts the HTTP server, unless it is switched off.
func (a *agent) serve(ctx context.Context) (stop func(), err error) {
	if a.Config.HTTPAddr == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", string(a.Config.HTTPAddr))
	if err != nil {
		return nil, fmt.Errorf("serve metrics and health: %w; set %s to a free port, or to off", err, a.Config.Naming.Of(setting.HTTPAddr))
	}
	mux := http.NewServeMux()
	// A gzip writer holds more memory than these few metrics are worth.
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.Registry, promhttp.HandlerOpts{DisableCompression: true}))
	// A restart cures no outage, so liveness depends on nothing outside.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", a.readyz)
	server := &http.Server{
		Handler: mux, MaxHeaderBytes: maxHeaderBytes, ConnState: new(connections).track,
		ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
	}

	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			a.Log.Error("stopped serving metrics and health", "error", err)
		}
	}()
	a.Log.Info("serving metrics and health", "address", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}

// connections closes the oldest connection to make room for a new one. If new
// ones had to wait, stalled clients could fail the kubelet's liveness probe.
type connections struct {
	mu   sync.Mutex
	open []net.Conn
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch state {
	case http.StateNew:
		if c.open = append(c.open, conn); len(c.open) > maxConnections {
			_ = c.open[0].Close()
			c.open = c.open[1:]
		}
	case http.StateClosed:
		c.open = slices.DeleteFunc(c.open, func(other net.Conn) bool { return other == conn })
	default:
	}
}

func (a *agent) readyz(w http.ResponseWriter, _ *http.Request) {
	if why := a.notReady.Load(); why != nil {
		http.Error(w, *why, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// judge sets what /readyz answers after a pass, and logs each new trouble.
func (a *agent) judge(passErr error, pending []string) {
	node, err := a.watch.Node()
	if err == nil {
		err = passErr
	}
	var why *string
	switch {
	case err != nil:
		why = new(err.Error())
	case node == nil:
		why = new("waiting for the API server")
	case len(pending) > 0:
		why = new("waiting for the first answer of: " + strings.Join(pending, ", "))
	}
	a.notReady.Store(why)
	a.reporter.trouble(err)
}
