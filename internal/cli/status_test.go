package cli

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/marks"
)

const sampleFleet = `
- metadata:
    name: gpu-1
    labels: {nodemark.io/cpu.count: "96", nodemark.io/memory.gib: "2048", nodemark.io/gpu.count: "8", nodemark.io/gpu.type: h100, nodemark.io/gpu.health: unhealthy}
  status: {conditions: [{type: Ready, status: "True"}, {type: NodemarkReady, status: "False", message: "Waiting for gpu (a GPU is lost)"}]}
- metadata:
    name: web-1
    labels: {nodemark.io/cpu.count: "4", nodemark.io/memory.gib: "16", nodemark.io/servicing-signal: reboot-required}
  status: {conditions: [{type: Ready, status: "True"}, {type: NodemarkReady, status: "True", message: fine}]}
- metadata:
    name: web-20
    labels: {nodemark.io/cpu.count: "4", nodemark.io/memory.gib: "16"}
    annotations:
      nodemark.io/maintenance: "Yes"
      nodemark.io/maintenance-reason: Disk. Waiting for Godot
      nodemark.io/owned: '{"version":1,"maintenance":{"state":"draining","causes":["annotation","updater"],"action":"drain"}}'
  status:
    conditions:
    - {type: Ready, status: "True"}
    - {type: NodemarkReady, status: "True"}
    - {type: NodemarkMaintenance, status: "True", reason: Draining, message: "Because of the annotation (Disk. Waiting for Godot), with the action drain. Waiting for its pods to leave"}
- metadata: {name: new, annotations: {nodemark.io/maintenance: force}}
  status: {conditions: [{type: Ready, status: "True"}]}
- metadata: {name: down, annotations: {nodemark.io/maintenance: "true", nodemark.io/maintenance-until: "2020-01-01T00:00:00Z", nodemark.io/owned: "{"}}
  spec: {unschedulable: true}
`

func fleet(t *testing.T) (nodes []*corev1.Node) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(sampleFleet), &nodes); err != nil {
		t.Fatal(err)
	}
	return nodes
}

func shown(t *testing.T, f format, news ...kube.NodeNews) string {
	t.Helper()
	var out strings.Builder
	v := statusViewer{Process: Process{Stdout: &out}, output: &f}
	for _, n := range news {
		if err := v.show(n); err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func TestStatusIsAnAlignedTableAndAWatchAddsOnlyWhatIsNew(t *testing.T) {
	nodes := fleet(t)
	heartbeat, asked := nodes[1].DeepCopy(), request{value: requestNever}.on(nodes[1])
	heartbeat.ResourceVersion = "2"
	got := shown(t, "",
		kube.NodeNews{Nodes: nodes, Complete: true},
		kube.NodeNews{Nodes: []*corev1.Node{heartbeat}},
		kube.NodeNews{Nodes: nodes[3:4], Gone: true},
		kube.NodeNews{Nodes: []*corev1.Node{nodes[0], asked, nodes[2]}, Complete: true},
	)
	want := `
NAME    CPU  MEMORY  GPU               READINESS  MAINTENANCE  DETAIL
gpu-1   96   2048Gi  8xh100,unhealthy  Waiting    -            waits for gpu (a GPU is lost)
web-1   4    16Gi    -                 Ready      -            signal reboot-required
web-20  4    16Gi    -                 Ready      draining     updater; Disk. Waiting for Godot; waits for its pods to leave
new     -    -       -                 NoAgent    requested    waits for the agent to answer
down    -    -       -                 NotReady   -            cordoned
new     -    -       -                 -          -            deleted, or no longer selected
web-1   4    16Gi    -                 Ready      never        signal reboot-required
down    -    -       -                 -          -            deleted, or no longer selected
`
	if diff := cmp.Diff(want[1:], got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNoControlCharacterOfAnyFieldReachesTheTerminal(t *testing.T) {
	const bad = "seen\x1b[2J\r\n\t\a\x7f\u009b\u202e\u2028"
	record, err := marks.Record{Maintenance: &marks.Maintenance{State: bad, Action: bad, Causes: []string{bad}}}.Encode()
	if err != nil {
		t.Fatal(err)
	}
	node := request{value: "true", action: bad, reason: bad + "\xff", until: bad}.on(fleet(t)[0])
	node.Annotations[marks.Owned] = record
	node.Status.Conditions[1].Message = bad
	node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: marks.ConditionMaintenance, Reason: bad, Message: "x, with the action drain. Waiting for " + bad})

	p, _ := returnProgress(request{}.on(node), time.Now())
	texts := append(holdsOn(node), p.text, answerOn(node).progress(false).text)
	for _, f := range []format{"", "wide", "json", "yaml"} {
		texts = append(texts, shown(t, f, kube.NodeNews{Nodes: []*corev1.Node{node}}))
	}
	for _, text := range texts {
		if !strings.Contains(text, "seen [2J") || strings.Contains(text, "\n\t") || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("got %q", text)
		}
	}
}
