package integration

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/internal/marks"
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
		// A cached Node could start a drain that has been called off.
		if i%2 == 0 && r.URL.Query().Get("resourceVersion") != "" {
			t.Errorf("%s does not ask for the latest version", r)
		}
	}
}

// restorer returns a function that makes the API server look as if etcd had been restored:
// the watches break, and every version that was handed out before lies in the future.
func (b *bench) restorer() func() {
	var last atomic.Int64
	var refused sync.Map
	before, restored := context.WithCancel(b.ctx)
	b.tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if before.Err() == nil {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(before, cancel)()
			api.ServeHTTP(w, r.WithContext(ctx))
			return
		}
		query := r.URL.Query()
		if version, _ := strconv.ParseInt(query.Get("resourceVersion"), 10, 64); 0 < version && version <= last.Load() {
			query.Set("resourceVersion", strconv.FormatInt(version+1e9, 10))
			r.URL.RawQuery = query.Encode()
		}
		if query.Has("watch") {
			if _, again := refused.LoadOrStore(r.URL.Path, true); !again {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
		}
		api.ServeHTTP(w, r)
	})
	return func() {
		list, err := b.node.Client.CoreV1().Nodes().List(b.ctx, metav1.ListOptions{Limit: 1})
		b.must(err)
		version, err := strconv.ParseInt(list.ResourceVersion, 10, 64)
		b.must(err)
		last.Store(version)
		restored()
	}
}

func TestTheNodeAndItsPodsAreFollowedAfterEtcdHasBeenRestored(t *testing.T) {
	t.Parallel()
	b := setUp(t)
	restore := b.restorer()
	d := b.createDaemonSet(b.node.Name, "registry", toleratingAll())
	b.must(b.node.Register(b.ctx, newNode()))
	b.start("NODEMARK_READINESS_GATES=daemonset:" + b.node.Name + "/registry")
	b.awaitReadiness("no pod running", rig.StartupTaint().Key)

	restore()
	d.pod("own", corev1.ConditionTrue, fakehost.BootTime().Add(time.Minute))
	b.awaitReadiness(gatesPass)
	b.annotate(marks.MaintenanceRequest, "true")
	b.await(inMaintenance(true))
}
