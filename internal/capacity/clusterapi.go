package capacity

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/nodemark/nodemark/internal/marks"
)

const (
	// annotationPrefix is the autoscaler's own, whatever the API group of Cluster API.
	annotationPrefix = "capacity.cluster-autoscaler.kubernetes.io/"
	// ownedAnnotation lists, on a group, the entries that Merge has written there.
	ownedAnnotation = marks.Prefix + "capacity-owned"
)

// entries holds the comma-separated items of each annotation, by its name without the prefix.
type entries map[string][]string

func (t Template) entries() entries {
	labels := maps.Clone(t.Labels)
	maps.Copy(labels, t.standard) // at size zero, the autoscaler's Cluster API provider knows none of them
	delete(labels, karpenterCapacityType)
	e := entries{"cpu": {t.CPU}, "memory": {t.Memory}, "ephemeral-disk": strings.Fields(t.Disk), "labels": pairs(labels), "taints": nil, "gpu-type": nil, "gpu-count": nil}
	for _, taint := range t.Taints {
		e["taints"] = append(e["taints"], taint.ToString())
	}
	if t.GPUResource != "" {
		e["gpu-type"], e["gpu-count"] = []string{t.GPUResource}, []string{strconv.FormatInt(t.GPUCount, 10)}
	}
	return e
}

// undeclared tells of the resources for which Cluster API has no annotation.
func (t Template) undeclared() (notes Notes) {
	if len(t.Extended) > 0 {
		notes.add("the annotations hold one kind of GPU and no other resource, so these are left out: %s. A pod that asks for one starts no node while the group is empty",
			strings.Join(pairs(t.Extended), ", "))
	}
	return notes
}

// ClusterAPI returns the annotations of a MachineDeployment or MachineSet, as a merge patch.
func (t Template) ClusterAPI() (Declaration, error) {
	annotations := map[string]string{}
	for name, items := range t.entries() {
		if len(items) > 0 {
			annotations[annotationPrefix+name] = strings.Join(items, ",")
		}
	}
	text, err := yaml.Marshal(map[string]map[string]map[string]string{"metadata": {"annotations": annotations}})
	return Declaration{Text: string(text), Notes: t.undeclared()}, err
}

// Merged is a group's annotations after Merge.
type Merged struct {
	Annotations map[string]string
	// Changes are the entries that were added or removed.
	Changes []string
	// Notes tell of others' entries that differ from the Node, and of what cannot be declared.
	Notes []string
}

// Merge brings a group's annotations in line with the template. It changes only
// the entries that it wrote before, and wrong labels and taints under nodemark's prefix.
func (t Template) Merge(annotations map[string]string) Merged {
	m := Merged{Annotations: map[string]string{}, Notes: t.undeclared()}
	maps.Copy(m.Annotations, annotations)
	var wrote entries
	if text, ok := annotations[ownedAnnotation]; ok && json.Unmarshal([]byte(text), &wrote) != nil {
		wrote = nil
		m.Notes = append(m.Notes, "the annotation "+ownedAnnotation+" cannot be read, so every entry counts as someone else's")
	}
	wanted, owned := t.entries(), entries{}
	if annotations[annotationPrefix+"dra-driver"] != "" {
		wanted["gpu-type"] = nil // the two are alternatives
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if ours := m.merge(name, wrote[name], wanted[name]); len(ours) > 0 {
			owned[name] = ours
		}
	}
	delete(m.Annotations, ownedAnnotation)
	if len(owned) > 0 {
		text, _ := json.Marshal(owned) // lists of strings always encode
		m.Annotations[ownedAnnotation] = string(text)
	}
	return m
}

// merge updates one annotation, and returns the entries in it that are now ours.
func (m *Merged) merge(name string, wrote, wanted []string) (ours []string) {
	before := strings.FieldsFunc(m.Annotations[annotationPrefix+name], func(r rune) bool { return r == ',' })
	after := slices.DeleteFunc(slices.Clone(before), func(item string) bool { return slices.Contains(wrote, item) && !slices.Contains(wanted, item) })
	for _, item := range wanted {
		switch i := slices.IndexFunc(after, func(other string) bool { return conflictKey(name, other) == conflictKey(name, item) }); {
		case i < 0:
			after, ours = append(after, item), append(ours, item)
		case after[i] == item && slices.Contains(wrote, item):
			ours = append(ours, item)
		case after[i] == item:
		case strings.HasPrefix(item, marks.Prefix):
			after[i] = item // corrected, but declared by someone else, so never to be removed
		default:
			m.Notes = append(m.Notes, fmt.Sprintf("%s: someone else's %s stays, although the Node says %s", name, after[i], item))
		}
	}
	m.listChanges("-", name, before, after)
	m.listChanges("+", name, after, before)
	switch {
	case slices.Equal(before, after):
	case len(after) == 0:
		delete(m.Annotations, annotationPrefix+name)
	default:
		m.Annotations[annotationPrefix+name] = strings.Join(after, ",")
	}
	return ours
}

// listChanges records the items that others lacks.
func (m *Merged) listChanges(sign, name string, items, others []string) {
	for _, item := range items {
		if !slices.Contains(others, item) {
			m.Changes = append(m.Changes, sign+" "+name+" "+item)
		}
	}
}

// conflictKey is equal for two entries of an annotation that exclude each other.
func conflictKey(name, item string) string {
	if name != "labels" && name != "taints" {
		return ""
	}
	pair, effect, _ := strings.Cut(strings.TrimSpace(item), ":")
	key, _, _ := strings.Cut(pair, "=")
	return key + ":" + effect
}
