package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
)

// relay is the agents' way to the API server, as a TCP load balancer would be.
// It counts the bytes on the wire, TLS included, and leaves HTTP/2 end to end.
type relay struct {
	address, server string
	listener        net.Listener

	connections, sent, received atomic.Int64
}

func (r *relay) open(ctx context.Context) (err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", r.address)
	if err != nil {
		return fmt.Errorf("open the relay: %w", err)
	}
	r.listener, r.address = listener, listener.Addr().String()
	go func() {
		for {
			agent, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				progress("the relay has stopped, so the next wait will fail: %v", err)
				return
			}
			go r.carry(ctx, agent)
		}
	}()
	return nil
}

// shut refuses new connections until the next open.
func (r *relay) shut() { _ = r.listener.Close() }

func (r *relay) carry(ctx context.Context, agent net.Conn) {
	defer agent.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", r.server)
	if err != nil {
		return // the agent sees its connection break, and the meter counts that
	}
	r.connections.Add(1)
	go func() {
		defer server.Close()
		_, _ = io.Copy(counter{server, &r.sent}, agent)
	}()
	_, _ = io.Copy(counter{agent, &r.received}, server)
}

type counter struct {
	to    io.Writer
	bytes *atomic.Int64
}

func (c counter) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.to.Write(p)
}
