package agent

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan"
	"github.com/nodemark/nodemark/internal/report"
)

// eventBacklog is how many events may wait for the API server before new ones are only logged.
const eventBacklog = 256

// reporter tells people what happens, in the log and in Events, and says each thing once.
type reporter struct {
	Options
	events chan *corev1.Event

	standing      []report.Event // the problems that were reported and still hold
	proposed      string         // what a dry run last said it would do
	troubleLogged time.Time
}

func newReporter(o Options) *reporter {
	return &reporter{Options: o, events: make(chan *corev1.Event, eventBacklog)}
}

// run sends the events, so that no patch waits for one.
func (r *reporter) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-r.events:
			if err := r.Client.CreateEvent(ctx, event); err != nil && ctx.Err() == nil {
				r.Log.Warn("dropped an event", "error", err)
			}
		}
	}
}

func (r *reporter) landed(node *corev1.Node, p plan.Plan) {
	if len(p.Changes) > 0 {
		r.Log.Info("patched the Node", "changes", spell(p.Changes))
	}
	for _, e := range p.Events {
		r.raise(node, e)
	}
}

func (r *reporter) problems(node *corev1.Node, problems []report.Event) {
	for _, e := range problems {
		if !slices.Contains(r.standing, e) {
			r.raise(node, e)
		}
	}
	r.standing = problems
}

func (r *reporter) raise(node *corev1.Node, e report.Event) {
	kind, level := corev1.EventTypeNormal, slog.LevelInfo
	if e.Warning {
		kind, level = corev1.EventTypeWarning, slog.LevelWarn
	}
	r.Log.Log(context.Background(), level, "event", "reason", e.Reason, "message", e.Message)
	if r.Config.DryRun {
		return
	}
	select {
	case r.events <- kube.NodeEvent(node, kind, e.Reason, e.Message, r.Clock.Now()):
	default:
		r.Log.Warn("dropped an event", "error", "too many are waiting for the API server")
	}
}

func (r *reporter) dryRun(p plan.Plan) {
	changes := spell(p.Changes)
	if proposed := fmt.Sprint(changes); proposed != r.proposed {
		r.proposed = proposed
		if len(changes) > 0 {
			r.Log.Info("dry run: would patch the Node", "changes", changes)
		}
	}
}

// trouble logs that the Node cannot be watched or written, and when that is over.
func (r *reporter) trouble(err error) {
	now := r.Clock.Now()
	switch {
	case err == nil && !r.troubleLogged.IsZero():
		r.Log.Info("the Node is in reach again")
		r.troubleLogged = time.Time{}
	case err != nil && now.Sub(r.troubleLogged) >= time.Minute:
		r.Log.Warn("cannot keep the Node up to date; retrying", "error", err)
		r.troubleLogged = now
	}
}

// sources logs each source whose status has changed.
func (r *reporter) sources(old, now []facts.Status) {
	for i, s := range now {
		switch {
		case s.State == old[i].State && fmt.Sprint(s.Err) == fmt.Sprint(old[i].Err):
		case s.Err != nil:
			r.Log.Warn("a source failed; its marks stay as they are", "source", s.Source, "error", s.Err)
		case old[i].Err != nil:
			r.Log.Info("a source recovered", "source", s.Source)
		default:
			r.Log.Debug("a source answered", "source", s.Source, "state", s.State)
		}
	}
}

func spell(changes []marks.Change) []string {
	lines := make([]string, len(changes))
	for i, c := range changes {
		lines[i] = c.String()
	}
	return lines
}
