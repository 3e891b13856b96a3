package capacity

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// busyNode is a GPU node in the middle of everything that can happen to one.
const busyNode = `
metadata:
  name: gpu-7
  annotations:
    nodemark.io/owned: |
      {"version": 1, "withheld": {"startup example.com/registry": "rules:pool"},
       "labels": {
        "example.com/tier": {"source": "rules:pool", "value": "training"},
        "example.com/canary": {"source": "rules:canary", "value": "true"},
        "cloud.google.com/gke-accelerator": {"source": "autoscaler", "value": "nvidia-t4"},
        "node.kubernetes.io/exclude-from-external-load-balancers": {"source": "maintenance", "value": "true"}},
       "taints": {
        "example.com/out:NoSchedule": {"source": "maintenance", "value": ""},
        "example.com/broken:NoSchedule": {"source": "gpu-fault", "value": ""}}}
  labels:
    kubernetes.io/hostname: gpu-7
    kubernetes.io/arch: arm64
    beta.kubernetes.io/arch: arm64
    k8s.io/cloud-provider-aws: 5d41402abc4b
    karpenter.sh/initialized: "true"
    topology.example.com/node: gpu-7
    node.kubernetes.io/exclude-from-external-load-balancers: "true"
    cloud.google.com/gke-accelerator: nvidia-t4
    nodemark.io/gpu.type: t4
    nodemark.io/gpu.health: unhealthy
    nodemark.io/instance-type: g5g.xlarge
    nodemark.io/zone: us-west-2a
    nodemark.io/maintenance-state: drained
    nodemark.io/servicing-signal: gpu-fault
    example.com/tier: training
    example.com/canary: "true"
    pool: ""
    alpha.eksctl.io/instance-id: i-0fedcba9876543210
    example.com/machine: i-0123456789abcdef0
    plan.upgrade.cattle.io/agents: 9f86d081884c
    topology.ebs.csi.aws.com/zone: us-west-2a
spec:
  providerID: aws:///us-west-2a/i-0123456789abcdef0
  taints:
  - {key: UpdateInProgress, effect: PreferNoSchedule}
  - {key: nidhogg.uswitch.com/kube-system.kiam, effect: NoSchedule}
  - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
  - {key: example.com/costly, effect: PreferNoSchedule}
  - {key: example.com/out, effect: NoSchedule}
  - {key: example.com/broken, effect: NoSchedule}
  - {key: example.com/registry, effect: NoSchedule}
  - {key: example.com/booting, effect: NoExecute}
  - {key: nodemark.io/not-ready, effect: NoSchedule}
  - {key: node.kubernetes.io/unschedulable, effect: NoSchedule}
  - {key: startup-taint.cluster-autoscaler.kubernetes.io/other, effect: NoSchedule}
  - {key: DeletionCandidateOfClusterAutoscaler, value: "1700000000", effect: PreferNoSchedule}
status:
  capacity: {cpu: "4", memory: 16069060Ki, ephemeral-storage: 83873772Ki, pods: "58", hugepages-1Gi: "0", nvidia.com/gpu: "1"}
`

func parseNode(t *testing.T, text string) *corev1.Node {
	t.Helper()
	var node corev1.Node
	if err := yaml.UnmarshalStrict([]byte(text), &node); err != nil {
		t.Fatal(err)
	}
	return &node
}

func templateOf(t *testing.T, node *corev1.Node, o Options) Template {
	t.Helper()
	template, err := Of(node, o)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func busyTemplate(t *testing.T) Template {
	t.Helper()
	return templateOf(t, parseNode(t, busyNode), Options{
		Config: config.Config{StartupTaints: config.TaintKeys{"example.com/booting"}},
		Rules:  []facts.Rule{{Name: "pool"}, {Name: "canary", Nodes: []string{"gpu-7"}}},
	})
}

func hasNote(notes []string, text string) bool {
	return slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, text) })
}

func TestAStartupTaintThatARuleDisownsBelongsToTheGroup(t *testing.T) {
	node := parseNode(t, strings.Replace(busyNode, "startup example.com/registry", "disowned example.com/registry", 1))
	record, err := state.ParseRecord(node.Annotations[marks.Owned])
	if err != nil {
		t.Fatal(err)
	}
	const key = "example.com/registry"
	for name, o := range map[string]Options{
		"of nobody":       {},
		"of the settings": {Config: config.Config{StartupTaints: config.TaintKeys{key}}},
		"of another rule": {Rules: []facts.Rule{{Name: "defaults", StartupTaints: map[string][]string{key: {"node-ready"}}}}},
	} {
		if taints := (filter{o, node, record}).taints(); !slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.Key == key }) {
			t.Errorf("a startup taint %s is missing from %v", name, taints)
		}
	}
}

func TestEachFormatHoldsOnlyWhatTheNextNodeWillHave(t *testing.T) {
	template := busyTemplate(t)
	for name, tc := range map[string]struct {
		declare func() (Declaration, error)
		want    string
	}{
		"clusterapi": {template.ClusterAPI, `
metadata:
  annotations:
    capacity.cluster-autoscaler.kubernetes.io/cpu: "4"
    capacity.cluster-autoscaler.kubernetes.io/ephemeral-disk: 81907Mi
    capacity.cluster-autoscaler.kubernetes.io/gpu-count: "1"
    capacity.cluster-autoscaler.kubernetes.io/gpu-type: nvidia.com/gpu
    capacity.cluster-autoscaler.kubernetes.io/labels: cloud.google.com/gke-accelerator=nvidia-t4,example.com/tier=training,kubernetes.io/arch=arm64,nodemark.io/gpu.type=t4,nodemark.io/instance-type=g5g.xlarge,nodemark.io/zone=us-west-2a,pool=,topology.ebs.csi.aws.com/zone=us-west-2a
    capacity.cluster-autoscaler.kubernetes.io/memory: 15692Mi
    capacity.cluster-autoscaler.kubernetes.io/taints: example.com/costly:PreferNoSchedule,nvidia.com/gpu=present:NoSchedule
`},
		"aws": {func() (Declaration, error) { return template.AWS("") }, strings.NewReplacer("<", `{"Key":"k8s.io/cluster-autoscaler/node-template/`, "|", `","Value":"`, ">", `","PropagateAtLaunch":false}`).Replace(`
[
  <label/cloud.google.com/gke-accelerator|nvidia-t4>,
  <label/example.com/tier|training>,
  <label/nodemark.io/gpu.type|t4>,
  <label/nodemark.io/instance-type|g5g.xlarge>,
  <label/nodemark.io/zone|us-west-2a>,
  <label/pool|>,
  <resources/cpu|4>,
  <resources/ephemeral-storage|81907Mi>,
  <resources/memory|15692Mi>,
  <resources/nvidia.com/gpu|1>,
  <taint/example.com/costly|:PreferNoSchedule>,
  <taint/nvidia.com/gpu|present:NoSchedule>
]
`)},
		"karpenter": {template.Karpenter, `
spec:
  template:
    metadata:
      labels:
        cloud.google.com/gke-accelerator: nvidia-t4
        example.com/tier: training
        nodemark.io/gpu.type: t4
        nodemark.io/instance-type: g5g.xlarge
        pool: ""
    spec:
      requirements:
      - key: node.kubernetes.io/instance-type
        operator: In
        values:
        - g5g.xlarge
      taints:
      - effect: PreferNoSchedule
        key: example.com/costly
      - effect: NoSchedule
        key: nvidia.com/gpu
        value: present
`},
		"gke": {func() (Declaration, error) { return template.GKE(), nil }, `
--node-labels=example.com/tier=training,nodemark.io/gpu.type=t4,nodemark.io/instance-type=g5g.xlarge,pool=
--node-taints=example.com/costly=:PreferNoSchedule,nvidia.com/gpu=present:NoSchedule
`},
	} {
		got, err := tc.declare()
		if diff := cmp.Diff(tc.want[1:], got.Text); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestWithoutTheRulesFileItSaysWhichRulesItTookOnTrust(t *testing.T) {
	template := templateOf(t, parseNode(t, busyNode), Options{Skip: marks.Patterns{"nodemark.io/*"}})
	if !hasNote(template.Notes, "included: canary, pool.") || template.Labels["example.com/canary"] == "" || template.Labels[marks.GPUType] != "" {
		t.Errorf("got %+v", template)
	}
	if notes := busyTemplate(t).Notes; len(notes) != 1 || !hasNote(notes, "the rule canary names this node") {
		t.Errorf("with the rules: %q", notes)
	}
}

func TestLabelsStandInForWhatTheKubeletHasNotReported(t *testing.T) {
	node := parseNode(t, `metadata: {labels: {nodemark.io/cpu.count: "96", nodemark.io/memory.gib: "384", nodemark.io/gpu.vendor: amd, nodemark.io/gpu.count: "8"}}`)
	got := templateOf(t, node, Options{})
	if got.CPU != "96" || got.Memory != "384Gi" || got.GPUResource != "amd.com/gpu" || got.GPUCount != 8 || !hasNote(got.Notes, "does not advertise") {
		t.Errorf("got %+v", got)
	}
	node.Status.Capacity = corev1.ResourceList{"amd.com/gpu": resource.MustParse("64")}
	if got := templateOf(t, node, Options{}); got.GPUCount != 64 {
		t.Errorf("partitioned GPUs count as %d", got.GPUCount)
	}
}

func TestWhatIsAdvertisedIsDeclared(t *testing.T) {
	for advertised, want := range map[string]struct{ gpus, others, note string }{
		"nvidia.com/gpu: 0, nvidia.com/mig-1g.10gb: 7":           {gpus: "nvidia.com/mig-1g.10gb=7"},
		"nvidia.com/gpu.shared: 4":                               {gpus: "nvidia.com/gpu.shared=4"},
		"nvidia.com/mig-1g.10gb: 1, nvidia.com/mig-2g.20gb: 3":   {"nvidia.com/mig-2g.20gb=3", "nvidia.com/mig-1g.10gb=1", "left out: nvidia.com/mig-1g.10gb=1."},
		"nvidia.com/gpu: 1, nvidia.com/mig-1g.10gb: 7":           {"nvidia.com/gpu=1", "nvidia.com/mig-1g.10gb=7", "left out: nvidia.com/mig-1g.10gb=7."},
		"nvidia.com/gpu: 7, hugepages-2Mi: 1Gi, example.io/a: 2": {"nvidia.com/gpu=7", "example.io/a=2 hugepages-2Mi=1Gi", "left out: example.io/a=2, hugepages-2Mi=1Gi."},
		"nvidia.com/mig-1g.10gb: 0":                              {gpus: "=0", note: "advertises none of its MIG devices"},
	} {
		template := templateOf(t, parseNode(t, `
metadata: {labels: {nodemark.io/gpu.vendor: nvidia, nodemark.io/gpu.count: "1", nodemark.io/gpu.mig: enabled}}
status: {capacity: {cpu: 8, memory: 1Gi, `+advertised+`}}`), Options{})
		capi, _ := template.ClusterAPI()
		if got := fmt.Sprint(template.GPUResource, "=", template.GPUCount); got != want.gpus || !hasNote(append(template.Notes, capi.Notes...), want.note) {
			t.Errorf("%s: the GPUs are %s, with the notes %q and %q", advertised, got, template.Notes, capi.Notes)
		}
		aws, _ := template.AWS("")
		for pair := range strings.FieldsSeq(want.others) {
			if !strings.Contains(aws.Text, "/resources/"+strings.Replace(pair, "=", `","Value":"`, 1)+`"`) {
				t.Errorf("%s: no tag says %s in %s", advertised, pair, aws.Text)
			}
		}
	}
}

func TestGPUsForVirtualMachinesAreDeclaredUnderTheirOwnName(t *testing.T) {
	for advertised, want := range map[string]string{"nvidia.com/GA100_A100_SXM4_40GB": "nvidia.com/GA100_A100_SXM4_40GB=2", "example.io/a": "=0"} {
		template := templateOf(t, parseNode(t, `
metadata: {labels: {nodemark.io/gpu.vendor: nvidia, nodemark.io/gpu.count: "2", nvidia.com/gpu.workload.config: vm-passthrough}}
status: {capacity: {cpu: 8, memory: 1Gi, `+advertised+`: 2}}`), Options{})
		if got := fmt.Sprint(template.GPUResource, "=", template.GPUCount); got != want {
			t.Errorf("with %s the GPUs are %s", advertised, got)
		}
	}
}

func TestATaintThatIsLeftOutOnAGuessIsNamed(t *testing.T) {
	node := parseNode(t, `{spec: {taints: [{key: example.com/startups-only, effect: NoSchedule}]}, status: {capacity: {cpu: 8, memory: 1Gi}}}`)
	if got := templateOf(t, node, Options{}); !hasNote(got.Notes, "example.com/startups-only is named like a startup taint") {
		t.Errorf("the notes are %q", got.Notes)
	}
}

func TestASmallNumberIsNotTheNameOfAMachine(t *testing.T) {
	node := parseNode(t, `{metadata: {labels: {tier: "1"}}, spec: {providerID: "azure:///virtualMachines/1"}, status: {capacity: {cpu: 8, memory: 1Gi}}}`)
	if got := templateOf(t, node, Options{}).Labels; got["tier"] != "1" {
		t.Errorf("the labels are %v", got)
	}
}

func TestANodeThatTellsTooLittleIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		`metadata: {name: bare}`:                            "CPUs and memory",
		`metadata: {annotations: {nodemark.io/owned: "{"}}`: marks.Owned,
	} {
		if _, err := Of(parseNode(t, text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAPlatformsLimitsAreNamed(t *testing.T) {
	template := busyTemplate(t)
	for i := range 101 {
		template.Labels[fmt.Sprint("example.com/feature-", i)] = "true"
	}
	template.Labels[strings.Repeat("a", 30)+".example.com/"+strings.Repeat("b", 60)] = "true"
	template.Taints = append(template.Taints, corev1.Taint{Key: "nvidia.com/gpu", Effect: corev1.TaintEffectNoExecute})
	aws, _ := template.AWS("gpus")
	karpenter, _ := template.Karpenter()
	notes := slices.Concat(aws.Notes, karpenter.Notes, template.GKE().Notes)
	for _, want := range []string{"takes 50", "up to 128", "one effect for each key", "takes 100", "takes 1024", "reserves their prefix: cloud.google.com/gke-accelerator"} {
		if !hasNote(notes, want) {
			t.Errorf("no note says %q among %q", want, notes)
		}
	}
}

func TestMergeChangesOnlyWhatItWrote(t *testing.T) {
	const labels, taints = annotationPrefix + "labels", annotationPrefix + "taints"
	theirs := map[string]string{
		"example.com/note": "theirs", annotationPrefix + "maxPods": "58", annotationPrefix + "memory": "15G",
		labels: "team=a, spaced=b,same=1,tier=theirs,nodemark.io/gpu.type=v100", taints: "costly:NoExecute",
	}
	first := Template{
		CPU: "4", Memory: "16Gi", GPUResource: "nvidia.com/gpu", GPUCount: 1,
		Labels: map[string]string{"same": "1", "tier": "ours", marks.GPUType: "t4", "old": "1", "edited": "1"},
		Taints: []corev1.Taint{{Key: "costly", Effect: corev1.TaintEffectNoSchedule}},
	}
	merged := first.Merge(theirs)
	if !hasNote(merged.Notes, "15G stays") || !hasNote(merged.Notes, "tier=theirs stays") || merged.Annotations[taints] != "costly:NoExecute,costly:NoSchedule" {
		t.Errorf("got %+v", merged)
	}
	if again := first.Merge(merged.Annotations); len(again.Changes) > 0 || !cmp.Equal(again.Annotations, merged.Annotations) {
		t.Errorf("a second merge changed %q", again.Changes)
	}

	merged.Annotations[labels] = strings.Replace(merged.Annotations[labels], "edited=1", "edited=2", 1)
	got := Template{CPU: "8", Memory: "32Gi", Labels: map[string]string{"new": "1"}}.Merge(merged.Annotations).Annotations
	want := map[string]string{
		"example.com/note": "theirs", annotationPrefix + "maxPods": "58", annotationPrefix + "memory": "15G", annotationPrefix + "cpu": "8",
		labels: "team=a, spaced=b,same=1,tier=theirs,nodemark.io/gpu.type=t4,edited=2,new=1", taints: "costly:NoExecute",
		ownedAnnotation: `{"cpu":["8"],"labels":["new=1"]}`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMergeLosesNothingToADamagedRecordAndRespectsDRA(t *testing.T) {
	got := busyTemplate(t).Merge(map[string]string{ownedAnnotation: "{", annotationPrefix + "cpu": "2", annotationPrefix + "dra-driver": "gpu.nvidia.com"})
	if _, typed := got.Annotations[annotationPrefix+"gpu-type"]; typed || got.Annotations[annotationPrefix+"cpu"] != "2" || !hasNote(got.Notes, "cannot be read") {
		t.Errorf("got %+v", got)
	}
}
