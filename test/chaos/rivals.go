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

func (m *member) register(ctx context.Context) error {
	_, err := m.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: m.Name,
			// A group of its own, or the agents would count the Nodes that an earlier run has left.
			Labels:      map[string]string{runLabel: m.run.name, groupLabel: m.run.name + "-" + m.group},
			Annotations: map[string]string{checker.Stamp: "new"},
		},
		Spec:   corev1.NodeSpec{Taints: []corev1.Taint{rig.StartupTaint()}},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}, metav1.CreateOptions{})
	return err
}

func reregister(ctx context.Context, m *member, _ roll) error {
	m.run.writing.RLock()
	defer m.run.writing.RUnlock()
	if err := m.Delete(ctx); err != nil {
		return err
	}
	m.run.delivered.add(reregistered, 1)
	return m.register(ctx)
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
		return !strings.HasPrefix(key, "nodemark.io/") || key == checker.StateKey || key == "nodemark.io/servicing-signal"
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
	setReady(node, pick(&r, corev1.ConditionFalse, corev1.ConditionTrue, corev1.ConditionTrue, corev1.ConditionTrue, corev1.ConditionTrue, corev1.ConditionTrue))
}

func setReady(node *corev1.Node, status corev1.ConditionStatus) {
	for i, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			node.Status.Conditions[i].Status = status
		}
	}
}

func request(node *corev1.Node, r roll) {
	set(node.Annotations, checker.RequestKey, pick(&r, "true", "true", "true", "true", "true", "force", "never", "false", absent, absent, absent, absent))
}

// signalOnNode plays an OS updater and the cluster autoscaler.
func signalOnNode(node *corev1.Node, r roll) {
	set(node.Annotations, checker.UpdaterKey, pick(&r, "drain-rendered-2", absent, absent, absent))
	if setTaint(node, checker.ScaleInKey, absent); r%20 == 0 {
		setTaint(node, checker.ScaleInKey, "")
	}
}
