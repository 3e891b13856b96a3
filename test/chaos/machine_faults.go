package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/fake/fakecloud"
	"github.com/nodemark/nodemark/internal/fake/fakenvml"
	"github.com/nodemark/nodemark/test/chaos/checker"
)

func killAgent(_ context.Context, m *member, _ roll) error {
	if m.run.soak > 0 {
		return nil // a new process would hide a leak
	}
	m.kill()
	m.run.delivered.add(agentKilled, 1)
	return m.start()
}

func rebootUnasked(ctx context.Context, m *member, _ roll) error {
	if m.run.soak > 0 {
		return nil
	}
	m.run.delivered.add(rebooted, 1)
	return m.reboot(ctx, true)
}

// reboot leaves the Node's status as it was, until reportBoot. Unless it helps, reboot-required outlasts it.
func (m *member) reboot(ctx context.Context, helps bool) (err error) {
	m.kill()
	_, required := os.Stat(m.rebootFile())
	if m.boot, err = m.machine.Reboot(); err != nil {
		return err
	}
	if err := m.setRebootRequired(required == nil && !helps); err != nil {
		return err
	}
	announce := byRival("", 0, func(node *corev1.Node, _ roll) { node.Annotations[checker.BootKey] = m.boot })
	return errors.Join(announce.inflict(ctx, m, 0), m.start())
}

func (m *member) clockLink() string { return filepath.Join(m.dir, "clock") }

// jumpClock is counted from the agent's log. The clock stays wrong when the faults stop.
func jumpClock(_ context.Context, m *member, r roll) error {
	offset := pick(&r, 0, 3*time.Second, 2*time.Minute, time.Hour, 400*24*time.Hour)
	offset = pick(&r, offset, -offset)
	if offset-m.clockOffset > 24*time.Hour {
		m.run.checker.RenewSignal(m.Name)
	}
	m.clockOffset = offset
	draft := m.clockLink() + ".new"
	if err := os.Symlink(offset.String(), draft); err != nil {
		return err
	}
	return os.Rename(draft, m.clockLink())
}

func failMetadata(_ context.Context, m *member, r roll) error {
	m.breakMetadata(metadataBad, r, pick[http.HandlerFunc](&r,
		func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Please sign in</html>") },
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		http.RedirectHandler(m.tripwire.URL, http.StatusTemporaryRedirect).ServeHTTP,
	))
	return nil
}

func stallMetadata(_ context.Context, m *member, r roll) error {
	m.breakMetadata(metadataSlow, r, func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	return nil
}

// breakMetadata has the next few requests answered by h. They count as one fault.
func (m *member) breakMetadata(k kind, r roll, h http.HandlerFunc) {
	if !m.cloud {
		return
	}
	count := sync.OnceFunc(func() { m.run.delivered.add(k, 1) })
	m.machine.Metadata.Heal()
	m.machine.Metadata.Break("", fakecloud.Handle(func(w http.ResponseWriter, request *http.Request) {
		count()
		h(w, request)
	}).Times(pick(&r, 1, 4, 16)))
}

func driver() fakenvml.Driver { return fakenvml.With(fakenvml.T4("0000:00:1e.0")) }

func (m *member) library() fakenvml.Library {
	return fakenvml.Library{Dir: filepath.Join(m.machine.Root, "usr/lib64")}
}

// hangNVML starts a hang, or ends the one that there is.
func hangNVML(_ context.Context, m *member, _ roll) error {
	if !m.cloud || m.probesBeforeHang != nil {
		return m.healNVML()
	}
	if err := m.library().Set(driver().Failing(fakenvml.Init, fakenvml.Hang)); err != nil {
		return err
	}
	probes, err := m.library().Loads()
	m.probesBeforeHang = new(len(probes))
	return err
}

// healNVML counts the probes that ran into the hang.
func (m *member) healNVML() error {
	if m.probesBeforeHang == nil {
		return nil
	}
	probes, err := m.library().Loads()
	if err != nil {
		return err
	}
	m.run.delivered.add(nvmlHang, len(probes)-*m.probesBeforeHang)
	m.probesBeforeHang = nil
	return m.library().Set(driver())
}

func (m *member) rebootFile() string { return m.machine.RebootRequiredFile() }

func requireReboot(_ context.Context, m *member, r roll) error {
	return m.setRebootRequired(pick(&r, true, false, false))
}

func (m *member) setRebootRequired(required bool) error {
	if required {
		return os.WriteFile(m.rebootFile(), nil, 0o600)
	}
	m.run.checker.RenewSignal(m.Name)
	return os.RemoveAll(m.rebootFile())
}
