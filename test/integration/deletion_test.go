package integration

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// trap catches a worker in a request that is never answered, so that its end can be seen.
type trap struct {
	path string
	// open counts the requests that wait, and dropped those given up well before their timeout.
	open, dropped atomic.Int64
}

func (t *trap) meddle(w http.ResponseWriter, r *http.Request, api http.Handler) {
	if !strings.Contains(r.URL.Path, t.path) {
		api.ServeHTTP(w, r)
		return
	}
	t.open.Add(1)
	defer t.open.Add(-1)
	timeout, _ := time.ParseDuration(r.URL.Query().Get("timeout"))
	began := time.Now()
	if <-r.Context().Done(); time.Since(began) < timeout*3/4 {
		t.dropped.Add(1)
	}
}

func (t *trap) holds() error {
	if t.open.Load() == 0 {
		return errors.New("no worker asks for " + t.path)
	}
	return nil
}

func (t *trap) abandoned() error {
	if t.dropped.Load() == 0 || t.open.Load() > 0 {
		return errors.New("a worker still asks for " + t.path)
	}
	return nil
}

func TestTheWorkersStopWhenTheNodeIsDeleted(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		path     string
		settings []string
	}{
		"gate":  {"/daemonsets/registry", []string{"NODEMARK_READINESS_GATES=daemonset:infra/registry"}},
		"slot":  {"/leases/", []string{"NODEMARK_MAINTENANCE_MAX_NODES=1"}},
		"drain": {"/api/v1/pods", []string{"NODEMARK_MAINTENANCE_ACTION=drain", "NODEMARK_MAINTENANCE_SETTLE=off"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, worker := setUp(t), &trap{path: tc.path}
			b.tap.Meddle(worker.meddle)
			b.run(tc.settings...)
			b.annotate(marks.MaintenanceRequest, "true")
			b.idle()
			b.must(rig.Eventually(b.ctx, worker.holds))

			worker.dropped.Store(0)
			b.must(b.node.Delete(b.ctx))
			b.must(rig.Eventually(b.ctx, worker.abandoned))
			b.must(b.agent.Stop()) // a crash would have hung up too
		})
	}
}
