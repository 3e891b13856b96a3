package commands

import (
	"context"
	"errors"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/test/internal/rig"
)

const annotations = `kubectl get nodes -o jsonpath='{range .items[*]}{.metadata.name} {.metadata.annotations}{"\n"}{end}'`

func TestStartReplacesAnEarlierRequestInOnePatch(t *testing.T) {
	d := newDesk(t)
	d.register("a", `metadata: {annotations: {theirs: kept, nodemark.io/maintenance-until: "2020-01-01T00:00:00Z", nodemark.io/maintenance-reason: old, nodemark.io/maintenance-action: drain}}`)
	d.register("b", `metadata: {annotations: {nodemark.io/maintenance: never}}`)
	tap, err := rig.NewTap(shared.cluster.Config, d.dir+"/tap")
	d.must(err)
	t.Cleanup(tap.Close)

	d.run(`nodemark maintenance start a nowhere --kubeconfig tap`, 1, `"nowhere" not found`)
	d.run(`nodemark maintenance start -l no=match --kubeconfig tap`, 1, `no Node matches`)
	d.run(`NODEMARK_DRY_RUN=true nodemark maintenance start a --kubeconfig tap`, 0, `dry run`)
	d.run(`nodemark maintenance start a a --kubeconfig tap`, 0, `a: no agent has ever reported`)
	if writes := tap.Requests(rig.Request.IsNodePatch); len(writes) != 1 {
		t.Errorf("want one patch, got %v", writes)
	}
	d.run(annotations, 0, `^a {"nodemark.io/maintenance":"true","nodemark.io/maintenance-by":"[^"]+","nodemark.io/maintenance-id":"\w+","theirs":"kept"}$`)
	d.run(`nodemark maintenance start a --replace --drain --force --for 2h --reason 'new disk'; `+annotations, 0,
		`maintenance":"force".*action":"drain".*reason":"new disk".*until":"2\d+-\d+-\d+T[\d:]+Z"`)
	d.run(`nodemark maintenance stop a b; `+annotations, 0, `^a {"theirs":"kept"}$`, `^b {"nodemark.io/maintenance":"never"}$`)
}

func TestStartLeavesOneNodeServing(t *testing.T) {
	d := newDesk(t)
	d.register("a", `metadata: {labels: {pool: web}}`)
	d.register("b", `metadata: {labels: {pool: web}, annotations: {nodemark.io/maintenance: "true", nodemark.io/maintenance-until: "2020-01-01T00:00:00Z"}}`)
	d.register("control", `metadata: {labels: {node.kubernetes.io/exclude-from-external-load-balancers: ""}}`)
	d.register("down", `status: {conditions: [{type: Ready, status: "False"}]}`)
	d.register("waiting", `metadata: {annotations: {nodemark.io/owned: '{"version":1,"maintenance":{"state":"pending"}}'}}`)
	d.register("fargate", `metadata: {labels: {eks.amazonaws.com/compute-type: fargate}}`)
	d.register("leaving", `spec: {taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}]}`)

	d.run(`nodemark maintenance start -l pool=web`, 1, `without a, b no node would be left serving`, `in the cluster`, `Leave one serving node out.*--force .* at once`)
	d.run(annotations, 0, `^a $`)
	d.run(`nodemark maintenance start a`, 0)
	d.run(`nodemark maintenance start b`, 1, `without b no node`)
	d.run(`nodemark maintenance start b --force`, 0)
	d.run(`nodemark maintenance start down control`, 0) // they serve nothing as it is
}

func TestStartWarnsAboutLocalServicesThatLoseTheirEndpoints(t *testing.T) {
	d := newDesk(t)
	d.register("a", ``)
	d.register("b", ``)
	d.register("asked", `metadata: {annotations: {nodemark.io/maintenance: "true"}}`)
	d.kubeconfigFor("operator")
	d.run(`
service() {
  kubectl apply -f - <<END
---
{apiVersion: v1, kind: Service, metadata: {name: $1}, spec: {type: LoadBalancer, externalTrafficPolicy: $2, ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, metadata: {name: $1, labels: {kubernetes.io/service-name: $1}},
 endpoints: [{addresses: [10.0.0.1], nodeName: a}, {addresses: [10.0.0.2], nodeName: $3, conditions: {ready: $4}}]}
END
}
service lonely Local b false
service deserted Local asked true
service spread Local b true
service routed Cluster a true
kubectl create clusterrole operator --verb get,list,patch --resource nodes --dry-run=client -o yaml | kubectl apply -f -
kubectl create clusterrolebinding operator --clusterrole operator --user operator --dry-run=client -o yaml | kubectl apply -f -`, 0)
	t.Cleanup(func() {
		for _, name := range []string{"lonely", "deserted", "spread", "routed"} {
			d.must(shared.cluster.Client.CoreV1().Services("default").Delete(context.Background(), name, metav1.DeleteOptions{}))
		}
	})

	d.run(`nodemark maintenance start a`, 0, `Service default/lonely .* only on a:`, `default/deserted .* only on a, asked:`, `!spread`, `!routed`)
	d.run(`until kubectl auth can-i patch nodes --as operator; do :; done`, 0)
	d.run(`nodemark maintenance start a --replace --kubeconfig operator`, 0, `note: Services .* not checked: .*forbidden`, `a: maintenance requested`)
	d.run(`nodemark maintenance start a --kubeconfig operator --wait`, 1, `cannot watch`)
}

func TestWaitIsNotFooledByWhatAStoppedAgentLeft(t *testing.T) {
	d := newDesk(t)
	d.register("a", ``)
	d.register("b", ``)
	agent := d.agent("a", fakehost.PlainServer())
	d.run(`nodemark maintenance start a --reason disk --wait; `+annotations, 0, `^a: excluded$`, `reason":"disk"`)
	d.run(`nodemark maintenance start a --reason disk --wait; `+annotations, 0, `^a: excluded$`, `reason":"disk"`)

	agent.Kill()
	d.run(`nodemark maintenance start a --reason disk --wait --timeout 1s`, 4, `a: no agent has answered`, `Nothing was withdrawn`)
	d.run(`nodemark maintenance stop a --wait --timeout 1s`, 4, `a: no agent has answered`)
	waiting := d.begin(`exec nodemark maintenance start a --reason disk --drain --wait`)
	waiting.prints(`warning: no agent has answered for a`)
	d.agent("a", fakehost.PlainServer())
	waiting.ends(0, `^a: drained$`, `!^a: excluded`)
}

func TestStopWaitsForTheGatesOfANodeThatHasRegisteredAnew(t *testing.T) {
	d := newDesk(t)
	d.register("a", ``)
	d.register("b", ``)
	d.agent("a", fakehost.PlainServer())
	d.run(`nodemark maintenance start a --wait; kubectl delete node a`, 0)
	d.register("a", `status: {conditions: [{type: Ready, status: "False"}]}`)

	waiting := d.begin(`exec nodemark maintenance stop a --wait`)
	waiting.prints(`^a: not ready, waits for gate node-ready`)
	d.must(d.node("a").Report(t.Context(), corev1.NodeReady, corev1.ConditionTrue, ""))
	waiting.ends(0, `^a: back from maintenance$`)
}

func TestWaitFailsWhenTheRequestCannotBeMet(t *testing.T) {
	d := newDesk(t)
	d.register("a", ``)
	d.register("b", ``)
	d.agent("a", fakehost.PlainServer(), "NODEMARK_MAINTENANCE_SETTLE=1h")
	settling := func() job {
		j := d.begin(`exec nodemark maintenance start a --wait`)
		j.prints(`^a: settling, waits for load balancers`)
		return j
	}
	interrupted := settling()
	d.must(interrupted.cmd.Process.Signal(os.Interrupt))
	interrupted.ends(1, `interrupted`)

	withdrawn := settling()
	d.run(`nodemark maintenance stop a --wait`, 0)
	withdrawn.ends(1, `a: someone else has changed or withdrawn`)

	d.run(`kubectl annotate node a nodemark.io/maintenance=never; nodemark maintenance start a --owner ci --wait`, 1, `a: .*never overrides every request`)
	d.run(`nodemark maintenance stop a --owner ci; kubectl annotate node a nodemark.io/maintenance-`, 0)

	d.run(`nodemark maintenance start a --for 1s --wait`, 1, `a: the request lapsed`)

	deleted := settling()
	d.must(d.node("a").Delete(t.Context()))
	deleted.ends(1, `a: the Node was deleted`)
}

func TestStopNamesWhatKeepsANodeOut(t *testing.T) {
	const updater = "machineconfiguration.openshift.io/desiredDrain"
	d := newDesk(t)
	d.register("a", `spec: {unschedulable: true}`)
	d.register("b", ``)
	d.agent("a", fakehost.PlainServer())
	d.run(`nodemark maintenance start a --wait; kubectl annotate node a `+updater+`=drain-rendered-2`, 0)
	d.must(rig.Eventually(t.Context(), func() error {
		j := d.begin(`nodemark status a`)
		return errors.Join(j.cmd.Wait(), j.printed(`updater`))
	}))
	d.must(d.node("a").Report(t.Context(), corev1.NodeReady, corev1.ConditionFalse, ""))

	// The selector stops matching on the way.
	stop := d.begin(`exec nodemark maintenance stop -l nodemark.io/maintenance-state=excluded --wait`)
	stop.prints(`a: stays out because of: updater`, `cordon is another writer's`, `^a: excluded, kept out by updater$`)
	d.run(`kubectl annotate node a `+updater+`-`, 0)
	stop.prints(`^a: recovering, waits for .*not Ready`)
	d.must(d.node("a").Report(t.Context(), corev1.NodeReady, corev1.ConditionTrue, ""))
	stop.ends(0, `^a: back from maintenance$`)
}
