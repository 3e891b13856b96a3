package nvml

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/helper"
)

const (
	// maxWaiting is how many clients may queue for a probe. Any more are hung up on.
	maxWaiting = 64
	// writeTimeout is how long a client has to take its answer.
	writeTimeout = 5 * time.Second
)

// Serve answers Ask on a Unix socket until ctx ends, and then removes the socket.
//
// To connect is to ask: nothing is ever read from a client. All who connect
// while a probe runs share its result, so no number of them queues up probes.
func Serve(ctx context.Context, socket string, p *Prober, log *slog.Logger) error {
	listener, err := helper.Listen(ctx, socket, "NODEMARK_NVML_SOCKET")
	if err != nil {
		return fmt.Errorf("serve NVML on %s: %w", socket, err)
	}
	defer listener.Close()
	log.Info("started serving NVML", "socket", socket)

	s := &service{prober: p, log: log, waiting: make(chan net.Conn, maxWaiting)}
	serving, stop := context.WithCancel(ctx)
	context.AfterFunc(serving, func() { _ = listener.Close() })
	s.tasks.Go(func() { s.answer(serving) })
	err = s.accept(listener)
	stop()
	s.tasks.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("serve NVML on %s: %w", socket, err)
}

type service struct {
	prober  *Prober
	log     *slog.Logger
	waiting chan net.Conn
	tasks   sync.WaitGroup
	outcome string // of the last probe, so that only changes are logged
}

func (s *service) accept(listener net.Listener) error {
	defer close(s.waiting)
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		select {
		case s.waiting <- client:
		default:
			_ = client.Close()
		}
	}
}

// answer runs until no more clients can come.
func (s *service) answer(ctx context.Context) {
	for first := range s.waiting {
		result := s.prober.Probe(ctx)
		clients := []net.Conn{first}
		for range len(s.waiting) {
			clients = append(clients, <-s.waiting)
		}
		if ctx.Err() == nil {
			s.logChange(result)
		}
		for _, client := range clients {
			s.tasks.Go(func() { s.reply(ctx, client, result) })
		}
	}
}

func (s *service) reply(ctx context.Context, client net.Conn, result facts.Fact[facts.NVML]) {
	defer client.Close()
	if ctx.Err() != nil {
		return // the result only says that the helper is stopping
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	if err := json.NewEncoder(client).Encode(result); err != nil {
		s.log.Debug("dropped a client that did not take its answer", "error", err)
	}
}

func (s *service) logChange(result facts.Fact[facts.NVML]) {
	var err error
	for _, status := range (facts.Machine{NVML: result}).Sources() {
		if status.Source == facts.SourceNVML {
			err = status.Err
		}
	}
	n, _ := result.Get()
	outcome := fmt.Sprint(len(n.Devices), err)
	if outcome == s.outcome {
		return
	}
	s.outcome = outcome
	if err != nil {
		s.log.Warn("probed NVML with errors", "gpus", len(n.Devices), "error", err)
	} else {
		s.log.Info("probed NVML", "gpus", len(n.Devices))
	}
}
