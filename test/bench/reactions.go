package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/fake/fakecloud"
	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// machine returns a simulated host, on a cloud unless that is empty.
func (l *lab) machine(host fakehost.Host, cloud string) (*rig.Machine, error) {
	if cloud != "" {
		host = host.On(cloud)
	}
	l.serial++
	m, err := rig.NewMachine(filepath.Join(l.dir, fmt.Sprint("machine-", l.serial)), host)
	if err != nil || cloud == "" {
		return m, err
	}
	l.undo = append(l.undo, m.Close)
	return m, m.PutOnCloud(cloud, fakecloud.Example(cloud))
}

// reaction is something that happens to a node and shows on its Node, and the way back.
type reaction struct {
	what          string
	atMost        time.Duration
	rounds        int
	raise, clear  func() error
	shown, hidden func(*corev1.Node) error
}

func (l *lab) react(ctx context.Context, s *subject, r reaction) error {
	var times samples
	for i := range r.rounds {
		// Spread over a second, so that a poll is met in every phase.
		if err := rig.Pause(ctx, 50*time.Millisecond+min(r.atMost, time.Second)*time.Duration(i)/time.Duration(r.rounds)); err != nil {
			return err
		}
		d, err := s.time(ctx, r.raise, r.shown)
		if err == nil {
			_, err = s.time(ctx, r.clear, r.hidden)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", r.what, err)
		}
		times = append(times, d)
	}
	l.reportWorst(r.what, times, r.atMost)
	return nil
}

func (l *lab) reportWorst(what string, times samples, atMost time.Duration) {
	l.report(result{what, milliseconds(times.percentile(100)), "ms at worst", new(milliseconds(atMost)), fmt.Sprintf("median %v of %d", times.median(), len(times))})
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func fileReaction(what, path, label, value string) reaction {
	return reaction{
		what: what, atMost: 100 * time.Millisecond, rounds: 30,
		raise: func() error { return os.WriteFile(path, []byte(label+"="+value+"\n"), 0o644) },
		clear: func() error { return os.Remove(path) },
		shown: rig.HasLabel(label, value), hidden: rig.HasLabel(label, ""),
	}
}

// files measures the way from a file on the host to the Node.
func files(ctx context.Context, l *lab) error {
	m, err := l.machine(fakehost.PlainServer(), "")
	if err != nil {
		return err
	}
	features := filepath.Join(m.Root, "features.d")
	if err := os.Mkdir(features, 0o755); err != nil {
		return err
	}
	s, err := l.running(ctx, l.nodemark, append(m.Settings(), "NODEMARK_FEATURES_DIR="+features)...)
	if err != nil {
		return err
	}
	return errors.Join(
		l.react(ctx, s, fileReaction("Host signal to label", filepath.Join(m.Root, "run/reboot-required"), marks.ServicingSignal, "reboot-required")),
		l.react(ctx, s, fileReaction("Feature file to label", filepath.Join(features, "bench"), "example.com/feature", "1")),
	)
}

// notices measures the way from a spot notice to the exclusion.
func notices(ctx context.Context, l *lab) error {
	for _, cloud := range []struct {
		name, how string
		atMost    time.Duration
	}{{"gcp", "long poll", 100 * time.Millisecond}, {"aws", "polled", 1100 * time.Millisecond}, {"azure", "polled", 1100 * time.Millisecond}} {
		m, err := l.machine(fakehost.PlainServer(), cloud.name)
		if err != nil {
			return err
		}
		s, err := l.running(ctx, l.nodemark, m.Settings()...)
		if err != nil {
			return err
		}
		announce := func(notices ...fakecloud.Notice) func() error {
			return func() error { m.Metadata.Announce(notices...); return nil }
		}
		if err := l.react(ctx, s, reaction{
			what: fmt.Sprintf("Spot notice to exclusion, %s (%s)", cloud.name, cloud.how), atMost: cloud.atMost, rounds: 12,
			raise: announce(fakecloud.Notice{Kind: fakecloud.Preemption, ID: "bench", At: time.Now().Add(time.Hour)}), clear: announce(),
			shown: rig.HasLabel(marks.Exclusion, "true"), hidden: rig.HasLabel(marks.Exclusion, ""),
		}); err != nil {
			return err
		}
		l.clear()
	}
	return nil
}

func startupTainted(want bool) func(*corev1.Node) error {
	return func(node *corev1.Node) error {
		if marks.HasTaint(node, rig.StartupTaint().Key) != want {
			return errors.New("not yet")
		}
		return nil
	}
}

// gated returns a subject whose agent has the gate, and puts the taint back as soon as it closes.
func (l *lab) gated(ctx context.Context, gate string) (*subject, error) {
	return l.running(ctx, l.nodemark, "NODEMARK_READINESS_GATES="+gate, "NODEMARK_READINESS_MODE=continuous", "NODEMARK_READINESS_GRACE=off")
}

// portGate measures the way from a port that opens to the removal of the taint.
func portGate(ctx context.Context, l *lab) error {
	var listener net.Listener
	address := "127.0.0.1:0"
	open := func() (err error) {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
		return err
	}
	if err := open(); err != nil {
		return err
	}
	address = listener.Addr().String()
	if err := listener.Close(); err != nil {
		return err
	}
	s, err := l.gated(ctx, "tcp://"+address)
	if err != nil {
		return err
	}
	return l.react(ctx, s, reaction{
		what: "Port open to taint gone", atMost: time.Second, rounds: 12,
		raise: open, clear: func() error { return listener.Close() },
		shown: startupTainted(false), hidden: startupTainted(true),
	})
}
