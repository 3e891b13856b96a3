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
	ActionKey   = "nodemark.io/maintenance-action"
	UntilKey    = "nodemark.io/maintenance-until"
	OwnerPrefix = "request.nodemark.io/"
	PoolKey     = "nodemark.io/maintenance-group"
	RecordKey   = "nodemark.io/owned"
	StateKey    = "nodemark.io/maintenance-state"
	UpdaterKey  = "machineconfiguration.openshift.io/desiredDrain"
	ScaleInKey  = "ToBeDeletedByClusterAutoscaler"
	StartupKey  = "nodemark.io/not-ready"
	damagedKey  = "nodemark.io/owned-damaged"
	signalLabel = "label nodemark.io/servicing-signal"
	stateLabel  = "label " + StateKey
	healthLabel = "label nodemark.io/gpu.health"

	exclusion        = "label " + corev1.LabelNodeExcludeBalancers
	cordon           = "cordon"
	maintenanceTaint = "taint " + RequestKey + ":NoSchedule"
	startupTaint     = "taint " + StartupKey + ":NoSchedule"
	scaleInTaint     = "taint " + ScaleInKey + ":NoSchedule"
)

// BootKey is an annotation that names the machine's boot. It changes while no agent runs.
const BootKey = "chaos.example.com/boot"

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
	damaged, missing bool
	marks            map[string]string
	state            string
	causes           causes
	reboot           reboot
	// rebooted holds the causes that have had their reboot.
	rebooted []answer
	// blockers holds the kind of each thing that the maintenance waits for.
	blockers                         []string
	othersCordon                     bool
	readyInBoot, checkedBoot, future string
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
	v.record.missing = true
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
		Maintenance    struct {
			State        string
			CauseDetails []struct{ Name, Owner, ID, Action, Admitted string }
			Blockers     []struct{ Kind string }
			OthersCordon bool
		}
		Reboot struct {
			BootID, Ordered, Withdrawn string
			For                        []storedAnswer
		}
		Rebooted               []storedAnswer
		ReadyInBoot, GPUBootID string
		Future                 json.RawMessage
	}
	if json.Unmarshal([]byte(text), &stored) != nil || stored.Version < 1 {
		return record{damaged: true}
	}
	m := stored.Maintenance
	r := record{
		marks: map[string]string{}, state: m.State, othersCordon: m.OthersCordon,
		readyInBoot: stored.ReadyInBoot, checkedBoot: stored.GPUBootID, future: string(stored.Future),
		reboot:   reboot{stored.Reboot.BootID, readAnswers(stored.Reboot.For), stored.Reboot.Ordered+stored.Reboot.Withdrawn != ""},
		rebooted: readAnswers(stored.Rebooted),
	}
	for _, c := range m.CauseDetails {
		forced := c.Name == "force"
		if c.Owner != "" {
			c.Name = OwnerPrefix + c.Owner
		} else if forced {
			c.Name = request
		}
		r.causes = append(r.causes, cause{name: c.Name, id: c.ID, action: readAction(c.Action), admitted: c.Admitted != "", forced: forced})
	}
	for _, b := range m.Blockers {
		r.blockers = append(r.blockers, b.Kind)
	}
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

// on is has, except that an exclusion may read as false.
func (v *version) on(mark string) bool { return v.has(mark) && (mark != exclusion || v.excluded()) }

// lost reports whether the record is damaged, or gone from a Node whose conditions show that an agent has seen it.
func (v *version) lost() bool {
	judged := v.conditions["NodemarkReady"] != "" && v.conditions["NodemarkReady"] != "False Detecting"
	return v.record.damaged || v.record.missing && (judged || strings.HasPrefix(v.conditions["NodemarkMaintenance"], "True"))
}

// state is the record's. The label counts only once that is lost.
func (v *version) state() string {
	if v.lost() {
		return v.marks[stateLabel]
	}
	return v.record.state
}

func (v *version) boot() string { return v.Annotations[BootKey] }

// reported is false while the status is left from before a reboot.
func (v *version) reported() bool { return v.Status.NodeInfo.BootID == v.boot() }

func (v *version) gatesOpen() bool { return v.ready() && v.conditions["NetworkUnavailable"] != "True" }

// fit reports whether the node is Ready and not being removed.
func (v *version) fit() bool { return v.ready() && !v.has(scaleInTaint) }

func (v *version) ready() bool { return v.conditions["Ready"] == "True" }

func (v *version) excluded() bool { return v.has(exclusion) && v.marks[exclusion] != "false" }

func (v *version) out() bool { return v != nil && v.state() != "" && v.state() != pending }

func (v *version) serves() bool { return v != nil && v.fit() && !v.excluded() && !v.out() }

// writtenOff reports whether a person has said never of a node that is not Ready.
func (v *version) writtenOff() bool { return v != nil && !v.ready() && v.never(nil) }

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

func (r record) String() string {
	if r.damaged {
		return "record(damaged)"
	}
	parts := []string{"state=" + r.state}
	for _, c := range r.causes {
		parts = append(parts, fmt.Sprintf("%s:%s(admitted=%t)", c.name, c.action, c.admitted))
	}
	return fmt.Sprintf("record(%s waits for %v; reboot %v, rebooted %v)", strings.Join(parts, " "), r.blockers, r.reboot, r.rebooted)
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
				parts = append(parts, now.record.String())
			default:
				parts = append(parts, fmt.Sprintf("+%s=%.24q", key, value))
			}
		}
	}
	return "version " + now.ResourceVersion + " " + strings.Join(parts, ", ")
}
