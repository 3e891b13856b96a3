package commands

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// operators gives each user a kubeconfig of that name, and the rights that the commands need.
func (d desk) operators(users ...string) {
	d.Helper()
	d.run(`kubectl create clusterrole teams --verb get,list,watch,patch --resource nodes,services,endpointslices,events --dry-run=client -o yaml | kubectl apply -f -`, 0)
	for _, user := range users {
		d.kubeconfigFor(user)
		d.run(fmt.Sprintf(`kubectl create clusterrolebinding %[1]s --clusterrole teams --user %[1]s --dry-run=client -o yaml | kubectl apply -f -
until kubectl auth can-i patch nodes --as %[1]s; do :; done`, user), 0)
	}
}

func (d desk) tap() *rig.Tap {
	d.Helper()
	tap, err := rig.NewTap(shared.cluster.Config, d.dir+"/tap")
	d.must(err)
	d.Cleanup(tap.Close)
	return tap
}

func TestAPatchingPipelineDoesNotEndAHardwareRepair(t *testing.T) {
	const hardware, pipeline = "KUBECONFIG=ann nodemark maintenance ", "KUBECONFIG=ci nodemark maintenance "
	d := newDesk(t)
	d.operators("ann", "ci")
	d.register("a", ``)
	d.register("b", ``)
	d.agent("a", fakehost.PlainServer())

	// Neither has heard of owners.
	d.run(hardware+`start a --drain --reason 'DIMM swap' --wait`, 0, `^a: drained$`)
	d.run(hardware+`start a --drain --reason 'DIMM swap' --wait`, 0, `^a: drained$`)
	d.run(pipeline+`start b a --force --reason kernel`, 1, `nothing was changed`, `a: .*\(DIMM swap, by ann\) stands.*--owner NAME.*--replace`)
	d.run(pipeline+`stop a`, 1, `a: refused: .*\(DIMM swap, by ann\) is another caller's, and you are ci.*--force`)
	d.run(`nodemark status`, 0, `^a .* drained +DIMM swap$`, `^b .* -$`)

	// The pipeline names itself.
	d.run(pipeline+`start a --owner patching --drain --reason kernel --wait`, 0, `^a: drained$`)
	d.run(`nodemark status a -o wide`, 0, `DIMM swap, by ann; patching: kernel, by ci$`)
	d.run(pipeline+`stop a --owner patching`, 0, `^a: request withdrawn$`, `a: stays out because of .*\(DIMM swap, by ann\)`)
	waiting := d.begin(pipeline + `stop a --owner patching --wait`)
	waiting.prints(`patching has no request`, `^a: drained, kept out by the request$`)
	d.run(hardware+`stop a`, 0)
	waiting.ends(0, `^a: back from maintenance$`)
	d.run(`nodemark describe a`, 0, `drained +the request \(DIMM swap, by ann\); the request of patching \(kernel, by ci\)$`)

	// Taking over is said aloud.
	d.run(hardware+`start a --reason fan; `+pipeline+`start a --replace`, 0, `in place of .*\(fan, by ann\)`)
	d.run(hardware+`stop a --force --wait`, 0, `^a: back from maintenance$`)
}

func TestOnlyItsOwnerOrAllOwnersWithdrawsARequest(t *testing.T) {
	d := newDesk(t)
	d.register("a", `metadata: {annotations: {request.nodemark.io/broken: "{", request.nodemark.io/old: '{"until":"2020-01-01T00:00:00Z"}'}}`)
	d.register("b", ``)
	d.run(`nodemark maintenance start a --owner hardware --in-window --reason disk; `+annotations, 0, `request.nodemark.io/hardware":.*inWindow\\":true`)
	d.run(`nodemark maintenance stop a --force`, 0, `^a: nothing withdrawn$`, `because of the request of hardware \(disk`)
	d.run(`nodemark status a`, 0, `requested +hardware: disk; request of old \(lapsed at 2020.*request.nodemark.io/broken changes nothing`)
	d.run(`nodemark maintenance start b`, 1, `without b no node`)
	d.run(`kubectl annotate node a nodemark.io/maintenance=never; nodemark maintenance stop a --all-owners; `+annotations, 0,
		`withdrawn: .*broken.*hardware.*old`, `^a {"nodemark.io/maintenance":"never"}$`)
}

func TestStartKeepsToTheLimitsOfRequests(t *testing.T) {
	d := newDesk(t)
	d.register("a", ``)
	d.register("b", ``)
	d.run(`kubectl annotate node a request.nodemark.io/team-{1..16}=true`, 0)
	tap := d.tap()
	d.run(`nodemark maintenance start b a --force --owner one-more --kubeconfig tap`, 1, `a: .* 16 other owners`)
	d.run(`nodemark maintenance start a --owner team-1 --kubeconfig tap --reason `+strings.Repeat("x", 1000), 2, `the limit is 1024`)
	if patches := tap.Requests(rig.Request.IsNodePatch); len(patches) > 0 {
		t.Errorf("want no patch, got %v", patches)
	}
	d.run(`nodemark maintenance start a --owner team-1; nodemark maintenance start a`, 0)
}

func TestStartDoesNotReplaceARequestThatCameWhileItRan(t *testing.T) {
	d := newDesk(t)
	d.register("a", ``)
	d.register("b", ``)
	var once sync.Once
	d.tap().Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.Method == http.MethodPatch {
			once.Do(func() {
				if err := d.begin(`nodemark maintenance start a --reason first`).cmd.Wait(); err != nil {
					t.Error(err)
				}
			})
		}
		api.ServeHTTP(w, r)
	})
	d.run(`nodemark maintenance start a --reason second --kubeconfig tap`, 1, `a: refused: .*\(first, by`)
	d.run(annotations, 0, `reason":"first"`)
}

func TestStartGoesOnWithoutTheCallersName(t *testing.T) {
	d := newDesk(t)
	d.register("a", ``)
	d.register("b", ``)
	d.tap().Meddle(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/selfsubjectreviews") {
			api = http.NotFoundHandler()
		}
		api.ServeHTTP(w, r)
	})
	d.run(`nodemark maintenance start a --kubeconfig tap; nodemark maintenance start a --kubeconfig tap; `+annotations, 0,
		`note: going on without the caller's name`, `maintenance":"true"`, `!maintenance-by`)
}
