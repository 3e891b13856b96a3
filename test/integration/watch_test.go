package integration

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/nodemark/nodemark/test/internal/rig"
)

// client-go takes a 429 as it takes a refused connection: it would pause and resume the watch. A restarted
// server refuses that, and the agent would be deaf for a second pause.
func TestAWatchThatCannotBeOpenedIsFollowedByAList(t *testing.T) {
	t.Parallel()
	b := setUp(t)
	var refused atomic.Bool
	b.tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.URL.Query().Has("watch") && !refused.Swap(true) {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		api.ServeHTTP(w, r)
	})
	b.run()

	var reads []rig.Request
	b.must(rig.Eventually(b.ctx, func() error {
		if reads = b.tap.Requests(func(r rig.Request) bool { return r.URL.Path == "/api/v1/nodes" }); len(reads) < 4 {
			return errors.New("the agent has not opened its watch again")
		}
		return nil
	}))
	for i, r := range reads[:4] {
		if r.URL.Query().Has("watch") != (i%2 == 1) {
			t.Fatalf("got %v, want a list, a watch, a list and a watch", reads)
		}
	}
}
