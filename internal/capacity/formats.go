package capacity

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodemark/nodemark/internal/marks"
)

const karpenterCapacityType = "karpenter.sh/capacity-type"

// Declaration is a Template in the words of one autoscaler.
type Declaration struct {
	Text string
	// Notes say what that autoscaler will not take.
	Notes Notes
}

// AWS returns the tags of an Auto Scaling group, as the AWS CLI takes them. The group's name may be empty.
func (t Template) AWS(group string) (Declaration, error) {
	const prefix, maxTags, maxKeyLength = "k8s.io/cluster-autoscaler/node-template/", 50, 128
	var d Declaration
	values := map[string]string{"resources/cpu": t.CPU, "resources/memory": t.Memory}
	if t.Disk != "" {
		values["resources/ephemeral-storage"] = t.Disk
	}
	for name, quantity := range t.Extended {
		values["resources/"+name] = quantity
	}
	if t.GPUResource != "" {
		values["resources/"+t.GPUResource] = strconv.FormatInt(t.GPUCount, 10)
	}
	for key, value := range t.Labels {
		values["label/"+key] = value
	}
	for _, taint := range t.Taints {
		if _, taken := values["taint/"+taint.Key]; taken {
			d.Notes.add("a tag holds one effect for each key, so the taint %s is left out", taint.ToString())
			continue
		}
		values["taint/"+taint.Key] = taint.Value + ":" + string(taint.Effect)
	}

	type tag struct {
		ResourceID        string `json:"ResourceId,omitempty"`
		ResourceType      string `json:",omitempty"`
		Key, Value        string
		PropagateAtLaunch bool
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		next := tag{Key: prefix + key, Value: values[key]}
		if len(next.Key) > maxKeyLength {
			d.Notes.add("the tag %s is left out: AWS takes keys of up to %d characters", next.Key, maxKeyLength)
			continue
		}
		if group != "" {
			next.ResourceID, next.ResourceType = group, "auto-scaling-group"
		}
		line, err := json.Marshal(next)
		if err != nil {
			return d, fmt.Errorf("encode the tag %s: %w", next.Key, err)
		}
		lines = append(lines, "  "+string(line))
	}
	if len(lines) > maxTags {
		d.Notes.add("these are %d tags, and a group takes %d in all: use --skip for labels that no pod selects", len(lines), maxTags)
	}
	d.Text = "[\n" + strings.Join(lines, ",\n") + "\n]\n"
	return d, nil
}

// Karpenter returns a part of a NodePool. Karpenter puts these labels on
// whatever it starts, so the requirements hold it to the machine that they describe.
func (t Template) Karpenter() (Declaration, error) {
	const maxLabels = 100
	var pool struct {
		Spec struct {
			Template struct {
				Metadata struct {
					Labels map[string]string `json:"labels"`
				} `json:"metadata"`
				Spec struct {
					Requirements []corev1.NodeSelectorRequirement `json:"requirements,omitempty"`
					Taints       []corev1.Taint                   `json:"taints,omitempty"`
				} `json:"spec,omitzero"`
			} `json:"template"`
		} `json:"spec"`
	}
	var d Declaration
	template := &pool.Spec.Template
	template.Metadata.Labels = t.poolLabels(&d, func(key string) bool {
		return inDomain(key, "kubernetes.io", "k8s.io", "karpenter.sh") && !inDomain(key, "node.kubernetes.io", "node-restriction.kubernetes.io")
	})
	template.Spec.Taints = t.Taints
	for _, pin := range [][2]string{{corev1.LabelInstanceTypeStable, marks.InstanceType}, {karpenterCapacityType, marks.CapacityType}} {
		value, known := t.standard[pin[0]]
		if !known {
			value, known = t.Labels[pin[1]]
		}
		if known {
			template.Spec.Requirements = append(template.Spec.Requirements, corev1.NodeSelectorRequirement{Key: pin[0], Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
		} else if pin[0] == corev1.LabelInstanceTypeStable {
			d.Notes.add("the instance type is not known: limit the NodePool to machines like this one")
		}
	}
	if n := len(template.Metadata.Labels); n > maxLabels {
		d.Notes.add("these are %d labels, and a NodePool takes %d: use --skip for those that no pod selects", n, maxLabels)
	}
	text, err := yaml.Marshal(pool)
	d.Text = string(text)
	return d, err
}

// GKE returns flags of gcloud container node-pools, one a line.
func (t Template) GKE() Declaration {
	const maxListLength = 1024
	var d Declaration
	labels := strings.Join(pairs(t.poolLabels(&d, isPlatformKey)), ",")
	if len(labels) > maxListLength {
		d.Notes.add("the labels are %d characters long, and gcloud takes %d: use --skip for those that no pod selects", len(labels), maxListLength)
	}
	d.Text = "--node-labels=" + labels + "\n"
	var taints []string
	for _, taint := range t.Taints {
		taints = append(taints, taint.Key+"="+taint.Value+":"+string(taint.Effect)) // gcloud needs the = even with no value
	}
	if len(taints) > 0 {
		d.Text += "--node-taints=" + strings.Join(taints, ",") + "\n"
	}
	return d
}

// poolLabels returns the labels for a pool that puts them on its real nodes, in whichever zone it starts them.
func (t Template) poolLabels(d *Declaration, reserved func(key string) bool) map[string]string {
	labels := maps.Clone(t.Labels)
	delete(labels, marks.Zone)
	var refused []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if reserved(key) {
			refused = append(refused, key)
			delete(labels, key)
		}
	}
	if len(refused) > 0 {
		d.Notes.add("left out, because the platform reserves their prefix: %s", strings.Join(refused, ", "))
	}
	return labels
}

// pairs returns key=value for each label, sorted by key.
func pairs(labels map[string]string) []string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		list = append(list, key+"="+labels[key])
	}
	return list
}
