package integration

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/test/internal/rig"
)

func TestARefusedLabelIsFoundWhileTheNodeKeepsChanging(t *testing.T) {
	t.Parallel()
	b := setUp(t)
	b.must(b.node.Register(b.ctx, corev1.Node{}))
	b.forbid("example.com/secret", "example.com/secret", "no")
	var dryRuns atomic.Int64
	b.tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.URL.Query().Has("dryRun") {
			if _, err := b.node.Annotate(b.ctx, "rival/count", strconv.FormatInt(dryRuns.Add(1), 10)); err != nil {
				http.Error(w, err.Error(), http.StatusBadGateway)
				return
			}
		}
		api.ServeHTTP(w, r)
	})
	b.start("NODEMARK_LABELS=example.com/secret=1")

	b.await(rig.HasLabel(marks.CPUCount, "32"))
	b.awaitEvent("Warning ChangeRefused: .*example.com/secret=1")
	if dryRuns.Load() == 0 {
		t.Error("the label was found without a dry run, so the Node never changed")
	}
}
