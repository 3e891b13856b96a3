package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/test/chaos/checker"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// absent stands for a key that is to be deleted.
const absent = "-"

// byRival makes a fault of another writer's change. It counts if it changed the Node.
func byRival(k kind, weight int, change func(*corev1.Node, roll)) fault {
	return fault{k, weight, func(ctx context.Context, m *member, r roll) error {
		m.run.writing.RLock()
		defer m.run.writing.RUnlock()
		changed, err := m.write(ctx, func(node *corev1.Node) { change(node, r) })
		if changed && k != "" {
			m.run.delivered.add(k, 1)
		}
		return err
	}}
}

// write changes the spec or the status, by compare-and-swap and with a new stamp.
func (m *member) write(ctx context.Context, change func(*corev1.Node)) (changed bool, err error) {
	for {
		before, err := m.Get(ctx)
		if err != nil {
			return false, err
		}
		node := before.DeepCopy()
		if change(node); equality.Semantic.DeepEqual(node, before) {
			return false, nil
		}
		node.Annotations[checker.Stamp] = fmt.Sprint(m.run.stamps.Add(1))
		update := m.Client.CoreV1().Nodes().Update
		if !equality.Semantic.DeepEqual(node.Status, before.Status) {
			update = m.Client.CoreV1().Nodes().UpdateStatus
		}
		if _, err := update(ctx, node, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
			return err == nil, err
		}
	}
}

// register creates the Node. Its state label, if it has one, is copied from some other Node.
func (m *member) register(ctx context.Context, state string) error {
	labels := map[string]string{runLabel: m.run.name, groupLabel: m.group, poolLabel: m.pool.Name}
	if m.controlPlane {
		labels["node-role.kubernetes.io/control-plane"] = ""
	}
	set(labels, checker.StateKey, state)
	_, err := m.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: m.Name, Labels: labels,
			Annotations: map[string]string{checker.Stamp: "new", checker.BootKey: m.boot},
		},
		Spec: corev1.NodeSpec{Taints: []corev1.Taint{rig.StartupTaint()}},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			NodeInfo:   corev1.NodeSystemInfo{BootID: m.boot},
		},
	}, metav1.CreateOptions{})
	return err
}

func reregister(ctx context.Context, m *member, r roll) error {
	m.run.writing.RLock()
	defer m.run.writing.RUnlock()
	if err := m.Delete(ctx); err != nil {
		return err
	}
	m.run.delivered.add(reregistered, 1)
	return m.register(ctx, pick(&r, absent, "drained"))
}

func set(m map[string]string, key, value string) {
	if m[key] = value; value == absent {
		delete(m, key)
	}
}

// setTaint puts a new taint first, so that the list is in no sorted order.
func setTaint(node *corev1.Node, key, value string) {
	switch i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key }); {
	case i >= 0 && value == absent:
		node.Spec.Taints = slices.Delete(node.Spec.Taints, i, i+1)
	case i >= 0:
		node.Spec.Taints[i].Value = value
	case value != absent:
		node.Spec.Taints = slices.Insert(node.Spec.Taints, 0, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule})
	}
}

func rivalTaint(node *corev1.Node, r roll) {
	setTaint(node, pick(&r, "example.com/a", "example.com/m", "example.com/z", "nodemark.io/theirs"), pick(&r, absent, "", "1", "2", "3"))
}

func rivalLabel(node *corev1.Node, r roll) {
	set(node.Labels, pick(&r, "example.com/a", "example.com/z", "nodemark.io/theirs"), pick(&r, absent, "", "1", "2", "3"))
}

// rivalExclusion mostly deletes, or too few nodes would serve for any to get a slot.
func rivalExclusion(node *corev1.Node, r roll) {
	set(node.Labels, corev1.LabelNodeExcludeBalancers, pick(&r, "true", "", "false", "false", "false", absent, absent, absent, absent, absent))
}

func rivalCordon(node *corev1.Node, _ roll) { node.Spec.Unschedulable = !node.Spec.Unschedulable }

func rivalFixedMark(node *corev1.Node, r roll) {
	if value := pick(&r, absent, absent, absent, "theirs", fixedValue); pick(&r, true, false) {
		set(node.Labels, fixedLabel, value)
	} else {
		setTaint(node, fixedTaint, value)
	}
}

// drift spoils a detected label, or takes the maintenance taint off.
func drift(node *corev1.Node, r roll) {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(node.Labels)), func(key string) bool {
		return !strings.HasPrefix(key, "nodemark.io/") || key == checker.StateKey || key == checker.PoolKey || key == "nodemark.io/servicing-signal"
	})
	if pick(&r, true, false, false) {
		setTaint(node, checker.RequestKey, absent)
	}
	if len(keys) > 0 {
		set(node.Labels, pick(&r, keys...), pick(&r, absent, "spoiled"))
	}
}

func startupTaint(node *corev1.Node, _ roll) { setTaint(node, checker.StartupKey, "") }

func damageRecord(node *corev1.Node, r roll) {
	text := node.Annotations[checker.RecordKey]
	node.Annotations[checker.RecordKey] = pick(&r, text[:len(text)/2], "", "not JSON", `{"labels":{}}`, "[1]")
}

func deleteRecord(node *corev1.Node, _ roll) { delete(node.Annotations, checker.RecordKey) }

// forgeState says of a Node in service that it is out. The reverse would hide it from the others' count.
func forgeState(node *corev1.Node, _ roll) {
	if strings.Contains(node.Annotations[checker.RecordKey], `"version"`) && node.Labels[checker.StateKey] == "" {
		node.Labels[checker.StateKey] = "drained"
	}
}

func extendRecord(node *corev1.Node, r roll) {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(node.Annotations[checker.RecordKey]), &fields) != nil {
		return
	}
	fields[checker.FutureField] = fmt.Appendf(nil, `{"n":%d}`, r%1000)
	if text, err := json.Marshal(fields); err == nil {
		node.Annotations[checker.RecordKey] = string(text)
	}
}

func flapReady(node *corev1.Node, r roll) {
	setCondition(node, corev1.NodeReady, r%6 > 0)
}

func flapNetwork(node *corev1.Node, r roll) {
	setCondition(node, corev1.NodeNetworkUnavailable, r%6 == 0)
}

func setCondition(node *corev1.Node, kind corev1.NodeConditionType, holds bool) {
	condition := corev1.NodeCondition{Type: kind, Status: corev1.ConditionFalse}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind }); i >= 0 {
		node.Status.Conditions[i] = condition
	} else {
		node.Status.Conditions = append(node.Status.Conditions, condition)
	}
}

// reportBoot is the kubelet's first status after a reboot.
func reportBoot(node *corev1.Node, _ roll) {
	node.Status.NodeInfo.BootID = node.Annotations[checker.BootKey]
}

// patiently mostly leaves a node alone while it waits or is on its way. A slot takes seconds to get, and a reboot some more.
func patiently(change func(*corev1.Node, roll)) func(*corev1.Node, roll) {
	return func(node *corev1.Node, r roll) {
		if pick(&r, true, false, false, false, false, false) || node.Labels[checker.StateKey] == "" {
			change(node, r)
		}
	}
}

func request(node *corev1.Node, r roll) {
	set(node.Annotations, checker.RequestKey, pick(&r, "true", "true", "true", "true", "true", "force", "never", "false", absent, absent, absent, absent))
	set(node.Annotations, checker.ActionKey, pick(&r, absent, "taint", "drain", "drain"))
	set(node.Annotations, checker.UntilKey, pick(&r, absent, absent, absent, absent, "2099-01-01T00:00:00Z", "2001-01-01T00:00:00Z"))
}

func garbleRequest(node *corev1.Node, r roll) {
	if pick(&r, true, false) {
		node.Annotations[checker.ActionKey] = "cordn"
	} else {
		node.Annotations[checker.UntilKey] = "2030-13-01"
	}
}

func owners() []string { return []string{"hardware", "patching"} }

func ownersRequest(node *corev1.Node, r roll) {
	set(node.Annotations, checker.OwnerPrefix+pick(&r, owners()...), pick(&r,
		"true", `{"action":"taint","reason":"firmware"}`, `{"action":"drain","id":"1"}`, `{"action":"drain","until":"2099-01-01T00:00:00Z"}`,
		`{"action":"taint","force":true}`, `{"until":"2001-01-01T00:00:00Z"}`, "false", absent, absent, absent, absent, absent, absent, absent, absent, absent))
}

// strengthenRequest has an owner who has forced its way out ask for more, without force.
func strengthenRequest(node *corev1.Node, r roll) {
	if key := checker.OwnerPrefix + pick(&r, owners()...); strings.Contains(node.Annotations[key], `"taint"`) {
		node.Annotations[key] = `{"action":"drain"}`
	}
}

// finishWork ends the work on a node that is out. Slots then change hands often, and nobody keeps a reboot waiting for long.
func finishWork(node *corev1.Node, r roll) {
	if state := node.Labels[checker.StateKey]; state == "excluded" || state == "drained" || state == "draining" && r%4 == 0 {
		withdraw(node)
	}
}

// withdraw removes the causes that show on the Node, but for a request to reboot.
func withdraw(node *corev1.Node) {
	for _, key := range []string{checker.RequestKey, checker.ActionKey, checker.UntilKey, checker.UpdaterKey} {
		delete(node.Annotations, key)
	}
	for _, owner := range owners() {
		delete(node.Annotations, checker.OwnerPrefix+owner)
	}
	setTaint(node, checker.ScaleInKey, absent)
}

func garbleOwnersRequest(node *corev1.Node, r roll) {
	node.Annotations[checker.OwnerPrefix+pick(&r, owners()...)] = pick(&r,
		`{"action":"dr`, `{"action":"cordn"}`, `{"until":"2030-13-01"}`, `{"froce":true}`, `{"force":"yes"}`, `{"reason":"`+strings.Repeat("x", 1024)+`"}`)
}

// signalOnNode plays an OS updater and the cluster autoscaler.
func signalOnNode(node *corev1.Node, r roll) {
	set(node.Annotations, checker.UpdaterKey, pick(&r, "drain-rendered-2", absent, absent, absent))
	if setTaint(node, checker.ScaleInKey, absent); r%20 == 0 {
		setTaint(node, checker.ScaleInKey, "")
	}
}
