package checker

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The keys of the manual, and those of other systems that it names.
const (
	RequestKey  = "nodemark.io/maintenance"
	RecordKey   = "nodemark.io/owned"
	StateKey    = "nodemark.io/maintenance-state"
	UpdaterKey  = "machineconfiguration.openshift.io/desiredDrain"
	ScaleInKey  = "ToBeDeletedByClusterAutoscaler"
	StartupKey  = "nodemark.io/not-ready"
	damagedKey  = "nodemark.io/owned-damaged"
	signalLabel = "label nodemark.io/servicing-signal"
	stateLabel  = "label " + StateKey

	exclusion        = "label " + corev1.LabelNodeExcludeBalancers
	cordon           = "cordon"
	maintenanceTaint = "taint " + RequestKey + ":NoSchedule"
	startupTaint     = "taint " + StartupKey + ":NoSchedule"
	scaleInTaint     = "taint " + ScaleInKey + ":NoSchedule"
)

// FutureField is a field of the record that only a later release knows.
const FutureField = "future"

// Label returns the name of a label among the marks.
func Label(key string) string { return "label " + key }

// Taint returns the name of a taint among the marks.
func Taint(key string, effect corev1.TaintEffect) string {
	return "taint " + key + ":" + string(effect)
}

// version is one version of a Node, taken apart.
type version struct {
	*corev1.Node
	marks      map[string]string // labels, taints and the cordon
	conditions map[string]string
	record     record
}

// record is the agent's own account of what it owns.
type record struct {
	damaged bool
	marks   map[string]string
	causes  []string
	future  string
}

func read(n *corev1.Node) *version {
	v := &version{Node: n, marks: map[string]string{}, conditions: map[string]string{}}
	for key, value := range n.Labels {
		v.marks[Label(key)] = value
	}
	for _, t := range n.Spec.Taints {
		v.marks[Taint(t.Key, t.Effect)] = t.Value
	}
	if n.Spec.Unschedulable {
		v.marks[cordon] = "true"
	}
	for _, c := range n.Status.Conditions {
		v.conditions[string(c.Type)] = strings.TrimSpace(string(c.Status) + " " + c.Reason)
	}
	if text, ok := n.Annotations[RecordKey]; ok {
		v.record = readRecord(text)
	}
	return v
}

func readRecord(text string) record {
	type entry struct{ Value string }
	var stored struct {
		Version        int
		Labels, Taints map[string]entry
		Cordon         *entry
		Maintenance    struct{ Causes []string }
		Future         json.RawMessage
	}
	if json.Unmarshal([]byte(text), &stored) != nil || stored.Version < 1 {
		return record{damaged: true}
	}
	r := record{marks: map[string]string{}, causes: stored.Maintenance.Causes, future: string(stored.Future)}
	for key, e := range stored.Labels {
		r.marks[Label(key)] = e.Value
	}
	for name, e := range stored.Taints {
		r.marks["taint "+name] = e.Value
	}
	if stored.Cordon != nil {
		r.marks[cordon] = stored.Cordon.Value
	}
	return r
}

// recorded reports whether the mark is there with the value that the record lists.
func (v *version) recorded(mark string) bool {
	listed, ok := v.record.marks[mark]
	return ok && v.has(mark) && v.marks[mark] == listed
}

func (v *version) has(mark string) bool {
	_, ok := v.marks[mark]
	return ok
}

func (v *version) state() string { return v.marks[stateLabel] }

func (v *version) ready() bool { return v.conditions["Ready"] == "True" }

func (v *version) excluded() bool { return v.has(exclusion) && v.marks[exclusion] != "false" }

func (v *version) out() bool { return v != nil && v.state() != "" && v.state() != "pending" }

func (v *version) serves() bool { return v != nil && v.ready() && !v.excluded() && !v.out() }

// changed returns the keys in which two maps differ.
func changed(a, b map[string]string) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		x, inA := a[key]
		y, inB := b[key]
		return inA == inB && x == y
	})
}

// describe says what has changed, for a person who reads a violation.
func describe(was, now *version) string {
	var parts []string
	for _, pair := range [][2]map[string]string{{was.marks, now.marks}, {was.Annotations, now.Annotations}, {was.conditions, now.conditions}} {
		for _, key := range changed(pair[0], pair[1]) {
			switch value, ok := pair[1][key]; {
			case key == Stamp:
			case !ok:
				parts = append(parts, "-"+key)
			case key == RecordKey:
				parts = append(parts, fmt.Sprintf("record(damaged=%t causes=%v)", now.record.damaged, now.record.causes))
			default:
				parts = append(parts, fmt.Sprintf("+%s=%.24q", key, value))
			}
		}
	}
	return "version " + now.ResourceVersion + " " + strings.Join(parts, ", ")
}
