package agent

import (
	"context"
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/plan"
	"github.com/nodemark/nodemark/internal/plan/stage"
)

// liveTimeout is how long a read of the Node may take and still tell of the present.
const liveTimeout = 5 * time.Second

// liveWants reads the Node from the API server, and returns the work that the plan wants of that very version.
// A worker calls it just before it does what cannot be undone. It relies on neither the watch nor the loop,
// since either may be stalled without knowing it.
func (a *agent) liveWants(ctx context.Context) (stage.Wants, error) {
	ctx, cancel := context.WithTimeout(ctx, liveTimeout)
	defer cancel()
	node, err := a.watch.Refresh(ctx)
	if err != nil {
		return stage.Wants{}, err
	}
	known := a.knowledge.snapshot()
	known.History = a.history.Of(node.UID)
	p, err := plan.Make(a.Config, known, node, a.Clock.Now())
	if slices.ContainsFunc(p.Changes, func(c marks.Change) bool { return c.Source == marks.SourceMaintenance }) {
		return stage.Wants{}, nil // work is wanted only once these have landed
	}
	return p.Wants, err
}
