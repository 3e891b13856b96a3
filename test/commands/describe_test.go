package commands

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// pools starts the agents of Nodes that have these labels, under the same rules.
func (d desk) pools(rules string, labels map[string]string) map[string]*rig.Agent {
	d.Helper()
	d.write("rules.yaml", rules)
	agents := map[string]*rig.Agent{}
	for name, label := range labels {
		d.register(name, `metadata: {labels: {`+label+`}}`)
		agents[name] = d.agent(name, fakehost.PlainServer(), "NODEMARK_RULES_FILE="+d.dir+"/rules.yaml")
	}
	return agents
}

// shows runs a script until it succeeds with that output.
func (d desk) shows(script string, patterns ...string) {
	d.Helper()
	d.must(rig.Eventually(d.Context(), func() error {
		j := d.begin(script)
		return errors.Join(j.cmd.Wait(), j.printed(patterns...))
	}))
}

func TestDescribeLeadsFromAWaitingNodeToTheDeadHolderAndOut(t *testing.T) {
	d := newDesk(t)
	agents := d.pools(`rules: [{name: web, selector: pool=web, maintenance: {maxNodes: 1}}, {name: db, selector: pool=db, maintenance: {maxNodes: 2}}]`,
		map[string]string{"web-1": "pool: web", "web-2": "pool: web", "db-1": "pool: db"})
	d.run(`nodemark maintenance start db-1`, 1, `without db-1 no node would be left serving in the pool db`)
	d.run(`nodemark maintenance start web-1 --owner hardware --reason 'DIMM swap' --wait`, 0)
	waiting := d.begin(`exec nodemark maintenance start web-2 --owner patching --reason kernel --wait`)
	d.shows(`nodemark describe web-2`, `^  request +patching +waiting +taint .* kernel$`,
		`^  pool web +1/1 +1 +maxNodes +web-1, excluded for the request of hardware$`, `^  maintenance.maxNodes +1 +rule web$`, `stop web-2 --owner patching$`)
	d.run(`nodemark status`, 0, `^pool db +1 +0/2 +1 +0$`, `^pool web +2 +1/1 +1 +1 +web-1$`)
	d.run(`nodemark describe web-2 -o json`, 0, `"binds": \[\s+"maxNodes"`, `"node": "web-1"`, `"owner": "patching"`, `"rule": "web"`)

	agents["web-1"].Kill()
	d.must(d.node("web-1").Report(t.Context(), corev1.NodeReady, corev1.ConditionFalse, ""))
	d.run(`nodemark describe web-2 | grep -o 'kubectl annotate .*' | bash`, 0, `web-1 annotated`)
	waiting.ends(0, `^web-2: excluded$`)
}

func TestAWaitFailsWhenItsDrainIsAborted(t *testing.T) {
	d := newDesk(t)
	d.register("b", ``)
	d.pools(`rules: [{name: all, drain: {timeout: 5s, onTimeout: abort}}]`, map[string]string{"a": ""})
	d.run(`kubectl create serviceaccount default --dry-run=client -o yaml | kubectl apply -f -`, 0)
	pods := shared.cluster.Client.CoreV1().Pods("default")
	_, err := pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "train", Annotations: map[string]string{"karpenter.sh/do-not-disrupt": "true"}},
		Spec:       corev1.PodSpec{NodeName: "a", Containers: []corev1.Container{{Name: "main", Image: "train"}}},
	}, metav1.CreateOptions{})
	d.must(err)
	t.Cleanup(func() { d.must(pods.Delete(context.Background(), "train", *metav1.NewDeleteOptions(0))) })

	waiting := d.begin(`exec nodemark maintenance start a --owner patching --drain --wait`)
	d.shows(`nodemark describe a`, `^  its pods to leave: default/train`, `^  drain.timeout +5s +rule all$`)
	waiting.ends(1, `a: the drain was aborted`, `stop NODE --owner patching`)
	d.shows(`nodemark describe a`, `DrainAborted.*default/train`, `draining \(aborted\) +the request of patching`)
}

func TestStatusNamesAMarkThatIsLeftUnwritten(t *testing.T) {
	d := newDesk(t)
	d.pools(`rules: [{name: all, labels: {example.com/tier: ours}}]`, map[string]string{"a": "example.com/tier: theirs"})
	d.shows(`nodemark status`, `^  a: MarkContested, .* ago: .*example.com/tier`)
}

func TestTheControlPlanesBudgetShowsWithNothingSet(t *testing.T) {
	d := newDesk(t)
	d.register("cp-1", `metadata: {labels: {node-role.kubernetes.io/control-plane: ""}}`)
	d.agent("cp-1", fakehost.PlainServer(), "NODEMARK_MAINTENANCE_SETTLE=30s") // the default
	d.run(`nodemark status`, 0, `^control plane +1 +0/1 `)
	d.run(`nodemark describe cp-1`, 0, `^  control plane +0/1 `, `^Policy:\n  the defaults$`)
}
