package integration

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// wantMetric waits for a line of /metrics, and returns the whole page.
func (b *bench) wantMetric(line string) (page string) {
	b.must(rig.Eventually(b.ctx, func() (err error) {
		if _, page, err = b.agent.Get(b.ctx, "/metrics"); !strings.Contains(page, line+"\n") {
			return errors.Join(err, fmt.Errorf("no line %s in:\n%s", line, page))
		}
		return nil
	}))
	return page
}

func TestANodeThatCannotBeWrittenOrIsGoneDoesNotPassForServing(t *testing.T) {
	t.Parallel()
	b := setUp(t)
	b.run()
	b.wantMetric(`nodemark_node_serving 1`)
	b.must(b.node.Delete(b.ctx))
	b.wantMetric(`nodemark_node_serving 0`)

	b.tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.Method == http.MethodPatch {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		api.ServeHTTP(w, r)
	})
	b.must(b.node.Register(b.ctx, newNode()))
	b.wantMetric(`nodemark_node_serving 1`)
	b.must(b.node.Update(b.ctx, func(node *corev1.Node) { metav1.SetMetaDataLabel(&node.ObjectMeta, marks.Exclusion, "true") }))
	b.wantMetric(`nodemark_node_serving 0`)
}

func TestMetricsFollowTheNodeAndPassPromlint(t *testing.T) {
	t.Parallel()
	b := setUp(t)
	b.run("NODEMARK_MAINTENANCE_SETTLE=1h")
	b.wantMetric(`nodemark_node_serving 1`)
	b.annotate(marks.MaintenanceRequest, "true")
	b.wantMetric(`nodemark_node_serving 0`)
	b.wantMetric(`nodemark_gpu_fault 0`)
	b.wantMetric(`nodemark_maintenance_waiting{kind="load-balancers"} 1`)
	b.wantMetric(`nodemark_maintenance_waiting{kind="slot"} 0`)
	b.wantMetric(`nodemark_maintenance_state{state="settling"} 1`)
	b.wantMetric(`nodemark_source_state{source="cloud",state="off"} 1`)
	b.wantMetric(`nodemark_source_state{source="pci",state="absent"} 1`)
	page := b.wantMetric(`nodemark_node_ready 1`)
	for _, name := range []string{"nodemark_build_info{", "go_goroutines ", "process_resident_memory_bytes "} {
		if !strings.Contains(page, "\n"+name) {
			t.Errorf("/metrics lacks %s", name)
		}
	}

	if problems, err := promlint.New(strings.NewReader(page)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v, %v", problems, err)
	}
}
