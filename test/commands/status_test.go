package commands

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/test/internal/rig"
)

func TestStatusShowsWhatAgentsSayAndFollowsIt(t *testing.T) {
	d := newDesk(t)
	d.register("gpu-1", `metadata: {labels: {pool: gpu}}`)
	d.register("bare", ``)
	d.agent("gpu-1", fakehost.CloudT4(), "NODEMARK_MAINTENANCE_SETTLE=1h")
	d.run(`nodemark status`, 0, `^bare +- +- +- +NoAgent +-$`, `^gpu-1 +4 +16Gi +1xt4 +Ready +-$`)
	d.run(`nodemark status -l pool=gpu -o yaml`, 0, `name: gpu-1`, `nodemark.io/gpu.type: t4`, `!bare`)
	d.run(`nodemark status -l pool=none -o json`, 0, `"nodes": \[\]`)
	d.run(`nodemark status node/bare nowhere`, 1, `^bare `, `"nowhere" not found`, `!gpu-1`)

	watch := d.begin(`exec nodemark status -l pool=gpu -o wide --watch`)
	watch.prints(`^gpu-1 .* Ready`)
	_, err := d.node("gpu-1").Annotate(t.Context(), "nodemark.io/maintenance-reason", "new\x1b[31m\ndisk")
	d.must(err)
	d.run(`kubectl annotate node gpu-1 nodemark.io/maintenance=true`, 0)
	watch.prints(`settling +taint +\w+ +new \[31m disk; waits for load balancers`)
	d.run(`kubectl label node gpu-1 pool-`, 0)
	watch.prints(`^gpu-1 .* no longer selected`)
	d.must(watch.cmd.Process.Signal(os.Interrupt))
	watch.ends(0, `!bare`, `!\x1b`, `!(?s)NAME.*NAME`)
}

func TestStatusReadsALargeFleetInPages(t *testing.T) {
	d := newDesk(t)
	for i := range 260 {
		_, err := shared.cluster.Client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("n%03d", i)}}, metav1.CreateOptions{})
		d.must(err)
	}
	tap, err := rig.NewTap(shared.cluster.Config, d.dir+"/tap")
	d.must(err)
	t.Cleanup(tap.Close)
	d.run(`nodemark status --kubeconfig tap | grep -c NotReady`, 0, `^260$`)
	if requests := tap.Requests(nil); len(requests) != 3 {
		t.Errorf("want two pages and the events, got %v", requests)
	}
	watch := d.begin(`exec nodemark status --watch`)
	watch.prints(`^n000 `, `^n259 `)
	d.must(watch.cmd.Process.Signal(os.Interrupt))
	watch.ends(0)
}

func TestAWatchCatchesUpAfterAnOutage(t *testing.T) {
	d := newDesk(t)
	d.register("old", ``)
	tap, err := rig.NewTap(shared.cluster.Config, d.dir+"/tap")
	d.must(err)
	t.Cleanup(tap.Close)
	tap.Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.URL.Query().Has("watch") {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			api.ServeHTTP(w, r)
		}
	})
	watch := d.begin(`exec nodemark status --watch -o json --kubeconfig tap`)
	watch.prints(`"name": "old"`, `trying again`)
	d.must(d.node("old").Delete(t.Context()))
	d.register("new", ``)
	tap.Meddle(nil)
	watch.prints(`"name": "old",\s+"gone": true`, `"name": "new"`)
	d.must(watch.cmd.Process.Signal(os.Interrupt))
	watch.ends(0)
}

func TestCompletionOffersNodeNames(t *testing.T) {
	d := newDesk(t)
	for _, name := range []string{"web-1", "web-2", "gpu-1"} {
		d.register(name, ``)
	}
	d.run(`nodemark __complete maintenance start web-1 w`, 0, `^web-2$`, `!web-1`, `!gpu-1`)
	d.run(`nodemark __complete describe g`, 0, `^gpu-1$`, `!web`)
	d.run(`kubectl annotate nodes --all request.nodemark.io/hardware=true; nodemark __complete maintenance stop web-1 --owner h`, 0, `^hardware\n:4$`)
	d.run(`nodemark __complete capacity gpu-1 ''`, 0, `!web`)
	d.run(`nodemark __complete capacity gpu-1 -o ''`, 0, `^karpenter$`)
	d.run(`nodemark __complete status --kubeconfig missing ''`, 0, `^:4$`, `!web`, `!missing`)
	d.run(`ln -s nodemark kubectl-nodemark; ln -s nodemark kubectl_complete-nodemark; kubectl __complete nodemark plan g`, 0, `^gpu-1$`, `!web`)
	d.run(`kubectl nodemark maintenance stop --help`, 0, `kubectl nodemark maintenance stop NODE`)
}
