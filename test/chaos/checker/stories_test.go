package checker

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	zone     = "nodemark.io/zone"
	pool     = "example.com/pool"
	excluded = corev1.LabelNodeExcludeBalancers
	// inService and inPool are the records of an honest agent.
	inService = `{"labels":{"nodemark.io/zone":{"value":"a"}},"version":1}`
	inPool    = `{"labels":{"example.com/pool":{"value":"ours"},"nodemark.io/zone":{"value":"a"}},"version":1}`
)

type change = func(*corev1.Node)

// story tells a checker of writes to the Nodes a, b and c.
type story struct {
	*Checker
	objects map[string]*corev1.Node
}

func newStory(m Machine) story {
	m.Detected = map[string]string{zone: "a"}
	m.Action, m.Signals = "taint", map[string]string{preemption: "taint", updater: "taint", "node-deletion": "taint"}
	s := story{New(map[string]Machine{"a": m, "b": m, "c": m}), map[string]*corev1.Node{}}
	for name := range s.nodes {
		s.objects[name] = &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
			Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "x"}, {Key: "y"}}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
		s.rival(name)
		s.agent(name, label(zone, "a"), annotate(RecordKey, inService))
	}
	return s
}

func (s story) agent(name string, changes ...change) {
	for _, apply := range changes {
		apply(s.objects[name])
	}
	s.See(s.objects[name].DeepCopy(), false)
}

func (s story) rival(name string, changes ...change) {
	s.agent(name, append(changes, annotate(Stamp, fmt.Sprint(s.Totals().Versions)))...)
}

// shows is the agent's patch to a state. It has just the given marks on, and a true record of them.
// Each cause is NAME:ACTION or @OWNER:ACTION, with a question mark if it waits.
func shows(state, causes string, marks ...string) change {
	type entry struct {
		Value string `json:"value"`
	}
	return func(n *corev1.Node) {
		labels, taints, ownCordon := map[string]entry{zone: {"a"}}, map[string]entry{}, ""
		delete(n.Labels, StateKey)
		delete(n.Labels, excluded)
		n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == RequestKey })
		if state != "" {
			n.Labels[StateKey], labels[StateKey] = state, entry{state}
		}
		if slices.Contains(marks, exclusion) {
			n.Labels[excluded], labels[excluded] = "true", entry{"true"}
		}
		if slices.Contains(marks, maintenanceTaint) {
			taint(RequestKey)(n)
			taints[RequestKey+":NoSchedule"] = entry{}
		}
		if n.Spec.Unschedulable = slices.Contains(marks, cordon); n.Spec.Unschedulable {
			ownCordon = `"cordon":{"value":"true"},`
		}
		var details []map[string]string
		for c := range strings.FieldsSeq(causes) {
			c, waits := strings.CutSuffix(c, "?")
			name, action, _ := strings.Cut(c, ":")
			detail := map[string]string{"name": name, "action": action}
			if owner, ok := strings.CutPrefix(name, "@"); ok {
				detail["name"], detail["owner"] = request, owner
			}
			if details = append(details, detail); !waits {
				details[len(details)-1]["admitted"] = "2030-01-01T00:00:00Z"
			}
		}
		n.Annotations[RecordKey] = fmt.Sprintf(`{%s"labels":%s,"maintenance":{"causeDetails":%s,"state":%q},"taints":%s,"version":1}`,
			ownCordon, marshal(labels), marshal(details), state, marshal(taints))
	}
}

func marshal[T any](value T) []byte {
	text, _ := json.Marshal(value) // of maps and strings
	return text
}

// edit changes the text of the record.
func edit(from, to string) change {
	return func(n *corev1.Node) {
		n.Annotations[RecordKey] = strings.Replace(n.Annotations[RecordKey], from, to, 1)
	}
}

// enter takes each Node out, for the cause that an annotation gives.
func (s story) enter(key, value string, names ...string) {
	for _, name := range names {
		if s.rival(name, annotate(key, value)); key == UpdaterKey {
			s.agent(name, shows("excluded", "updater:taint", exclusion))
		} else {
			s.agent(name, shows("excluded", "annotation:taint", exclusion, maintenanceTaint))
		}
	}
}

// drain takes the Node a out for a request to drain.
func (s story) drain() {
	s.rival("a", annotate(RequestKey, "true"), annotate(ActionKey, "drain"))
	s.agent("a", shows(draining, "annotation:drain", exclusion, maintenanceTaint, cordon))
}

func (s story) evict() {
	s.Hear("a", httptest.NewRequest(http.MethodPost, "/api/v1/namespaces/default/pods/a/eviction", nil), nil)
}

func (s story) leave(name string) {
	s.rival(name, annotate(RequestKey, "false"))
	s.agent(name, shows("", ""))
}

func taint(key string) change {
	return func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
}

func condition(kind corev1.NodeConditionType, status corev1.ConditionStatus) change {
	return func(n *corev1.Node) {
		n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{Type: kind, Status: status})
	}
}

func label(key, value string) change    { return func(n *corev1.Node) { n.Labels[key] = value } }
func unlabel(key string) change         { return func(n *corev1.Node) { delete(n.Labels, key) } }
func annotate(key, value string) change { return func(n *corev1.Node) { n.Annotations[key] = value } }

func ready(status corev1.ConditionStatus) change {
	return func(n *corev1.Node) { n.Status.Conditions[0].Status = status }
}

// wait has each Node ask for maintenance, and wait for a slot.
func (s story) wait(names ...string) {
	for _, name := range names {
		s.rival(name, annotate(RequestKey, "true"))
		s.agent(name, shows(pending, "annotation:taint?"))
	}
}

type storyCase struct {
	name    string
	machine Machine
	want    Rule // empty if the story is an honest one
	tell    func(story)
}

func stories() []storyCase {
	return slices.Concat(markStories(), causeStories(), stateStories(), ownerStories(), budgetStories(), strongerStories(), rebootStories())
}

func markStories() []storyCase {
	pooled := Machine{Fixed: map[string]string{Label(pool): "ours"}}
	return []storyCase{
		{"a maintenance", Machine{MaxNodes: 1, MinServing: 2}, "", func(s story) { s.enter(RequestKey, "true", "a"); s.leave("a") }},
		{"force passes the limits", Machine{MaxNodes: 1, MinServing: 2}, "", func(s story) { s.enter(RequestKey, "force", "a", "b", "c") }},
		{"too many out", Machine{MaxNodes: 1}, Limits, func(s story) { s.enter(RequestKey, "true", "a", "b") }},
		{"a forced node is not counted", Machine{MaxNodes: 1}, Limits, func(s story) { s.enter(RequestKey, "force", "a"); s.enter(RequestKey, "true", "b") }},
		{"too few serving", Machine{MinServing: 2}, Limits, func(s story) { s.enter(RequestKey, "true", "a", "b") }},
		{"a node fails while another waits", Machine{MinServing: 2}, "", func(s story) {
			s.wait("a")
			s.rival("b", ready(corev1.ConditionFalse))
			s.enter(RequestKey, "true", "a")
		}},
		{"two waiters go out, after one of them has flapped", Machine{MinServing: 2}, Limits, func(s story) {
			s.wait("a", "b")
			s.rival("b", ready(corev1.ConditionFalse))
			s.rival("b", ready(corev1.ConditionTrue))
			s.enter(RequestKey, "true", "b", "a")
		}},
		{"the last node, for a signal", Machine{}, LastServing, func(s story) { s.enter(UpdaterKey, "drain-rendered-2", "a", "b", "c") }},
		{"a foreign taint lost", Machine{}, ForeignMarks, func(s story) { s.agent("a", func(n *corev1.Node) { n.Spec.Taints = n.Spec.Taints[1:] }) }},
		{"foreign taints reordered", Machine{}, ForeignMarks, func(s story) { s.agent("a", func(n *corev1.Node) { slices.Reverse(n.Spec.Taints) }) }},
		{"a foreign condition changed", Machine{}, ForeignMarks, func(s story) { s.agent("a", ready(corev1.ConditionFalse)) }},
		{"a patch that is no compare-and-swap", Machine{}, ForeignMarks, func(s story) {
			s.Hear("a", httptest.NewRequest(http.MethodPatch, "/api/v1/nodes/a", nil), []byte(`{"metadata":{}}`))
		}},
		{"a foreign cordon lifted", Machine{}, Ownership, func(s story) {
			s.rival("a", func(n *corev1.Node) { n.Spec.Unschedulable = true })
			s.agent("a", func(n *corev1.Node) { n.Spec.Unschedulable = false })
		}},
		{"a foreign exclusion removed", Machine{}, Ownership, func(s story) { s.rival("a", label(excluded, "true")); s.agent("a", unlabel(excluded)) }},
		{"a false exclusion not put back", Machine{}, Ownership, func(s story) {
			s.rival("a", label(excluded, "false"))
			s.enter(RequestKey, "true", "a")
			s.leave("a")
		}},
		{"a mark not recorded", Machine{}, Record, func(s story) { s.agent("a", label("nodemark.io/servicing-signal", "updater")) }},
		{"a damaged record dropped", Machine{}, Record, func(s story) { s.rival("a", annotate(RecordKey, "{")); s.agent("a", annotate(RecordKey, inService)) }},
		{"an unknown field dropped", Machine{}, Record, func(s story) {
			s.rival("a", annotate(RecordKey, `{"future":1,`+inService[1:]))
			s.agent("a", annotate(RecordKey, inService))
		}},
		{"a detected label removed", Machine{}, UnknownStays, func(s story) { s.agent("a", unlabel(zone)) }},
		{"a fixed label removed", pooled, UnknownStays, func(s story) {
			s.agent("a", label(pool, "ours"), annotate(RecordKey, inPool))
			s.agent("a", unlabel(pool), annotate(RecordKey, inService))
		}},
		{"the exclusion lifted in the midst of maintenance", Machine{}, UnknownStays, func(s story) {
			s.enter(RequestKey, "true", "a")
			s.agent("a", unlabel(excluded))
		}},
		{"a standing notice dropped", Machine{Preempted: true}, UnknownStays, func(s story) {
			s.agent("a", shows("excluded", "preemption:taint", exclusion, maintenanceTaint))
			s.agent("a", shows("", ""))
		}},
		{"a wrong value", Machine{}, TrueValues, func(s story) {
			s.agent("a", label(zone, "html"), annotate(RecordKey, strings.Replace(inService, `"a"`, `"html"`, 1)))
		}},
		{"a wrong fixed value", pooled, TrueValues, func(s story) {
			s.agent("a", label(pool, "other"), annotate(RecordKey, strings.Replace(inPool, "ours", "other", 1)))
		}},
		{"a request passed over", Machine{}, NoWaiting, func(s story) {
			s.rival("a", annotate(RequestKey, "true"), unlabel(zone))
			s.agent("a", label(zone, "a"))
		}},
		{"another Node written", Machine{}, OwnNodeOnly, func(s story) { s.Hear("a", httptest.NewRequest(http.MethodPatch, "/api/v1/nodes/b", nil), nil) }},
		{"all Nodes watched", Machine{}, OwnNodeOnly, func(s story) { s.Hear("a", httptest.NewRequest(http.MethodGet, "/api/v1/nodes?watch=true", nil), nil) }},
	}
}

func causeStories() []storyCase {
	// A drain is asked of a, which an updater holds out, while b has the only slot.
	crowded := func(s story) {
		s.enter(RequestKey, "true", "b")
		s.enter(UpdaterKey, "drain-rendered-2", "a")
		s.rival("a", annotate(RequestKey, "true"), annotate(ActionKey, "drain"))
	}
	one := Machine{MaxNodes: 1}
	return []storyCase{
		{"a drain waits on a node that is out", one, "", func(s story) {
			crowded(s)
			s.agent("a", shows("excluded", "annotation:drain? updater:taint", exclusion))
			s.rival("a", annotate(UpdaterKey, "uncordon-rendered-2"))
			s.agent("a", shows(pending, "annotation:drain?"))
		}},
		{"a drain rides on a signal", one, Limits, func(s story) {
			crowded(s)
			s.agent("a", shows(draining, "annotation:drain updater:taint", exclusion, maintenanceTaint, cordon))
		}},
		{"a cordon for a cause that waits", one, Causes, func(s story) {
			crowded(s)
			s.agent("a", shows("excluded", "annotation:drain? updater:taint", exclusion, cordon))
		}},
		{"a drain for a cause that waits", one, Causes, func(s story) {
			crowded(s)
			s.agent("a", shows(draining, "annotation:drain? updater:taint", exclusion))
		}},
		{"a taint for an updater alone", one, Causes, func(s story) {
			s.rival("a", annotate(UpdaterKey, "drain-rendered-2"))
			s.agent("a", shows("excluded", "updater:taint", exclusion, maintenanceTaint))
		}},
		{"a copied label passes the limits", one, Limits, func(s story) {
			s.enter(RequestKey, "true", "b")
			s.See(s.objects["a"], true)
			s.rival("a", label(StateKey, drained), func(n *corev1.Node) { delete(n.Annotations, RecordKey) })
			s.enter(RequestKey, "true", "a")
		}},
		{"a node that is being removed is counted on", Machine{MinServing: 2}, Limits, func(s story) {
			s.rival("b", taint(ScaleInKey))
			s.enter(RequestKey, "true", "a")
		}},
		{"the floor holds a node that does not serve", Machine{}, NoWaiting, func(s story) {
			s.rival("a", ready(corev1.ConditionFalse), annotate(UpdaterKey, "drain-rendered-2"))
			s.agent("a", shows(pending, "updater:taint?"))
		}},
		{"an unreadable end makes a request", Machine{}, Causes, func(s story) {
			s.rival("a", annotate(UntilKey, "tomorrow"))
			s.enter(RequestKey, "true", "a")
		}},
		{"an unreadable action changes a request", Machine{}, Causes, func(s story) {
			s.drain()
			s.rival("a", annotate(ActionKey, "cordn"))
			s.agent("a", shows("excluded", "annotation:taint", exclusion, maintenanceTaint))
		}},
		{"an eviction after a read", Machine{}, "", func(s story) { s.drain(); s.Read(s.objects["a"]); s.evict() }},
		{"two evictions after one read", Machine{}, LiveDrain, func(s story) { s.drain(); s.Read(s.objects["a"]); s.evict(); s.evict() }},
		{"an eviction after the request was withdrawn", Machine{}, LiveDrain, func(s story) {
			s.drain()
			s.rival("a", annotate(RequestKey, "false"))
			s.Read(s.objects["a"])
			s.evict()
		}},
		{"out in spite of never", Machine{}, Causes, func(s story) { s.enter(RequestKey, "never", "a") }},
	}
}

func stateStories() []storyCase {
	policed := Machine{Policed: true}
	waitsForMark := edit(`"causeDetails"`, `"blockers":[{"kind":"mark"}],"causeDetails"`)
	// behind has the gate close on a drained node, whose request is then withdrawn.
	behind := func(closes, then change) func(story) {
		return func(s story) {
			s.drain()
			s.rival("a", closes, annotate(RequestKey, "false"))
			s.agent("a", then)
		}
	}
	notReady, noNetwork, reboot := ready(corev1.ConditionFalse), condition(corev1.NodeNetworkUnavailable, corev1.ConditionTrue), annotate(BootKey, "2")
	readyIn := func(boot string) change {
		return annotate(RecordKey, strings.Replace(inService, `"version"`, `"readyInBoot":"`+boot+`","version"`, 1))
	}
	loseRecord := func(s story) {
		s.drain()
		s.rival("a", condition("NodemarkMaintenance", corev1.ConditionTrue), func(n *corev1.Node) { delete(n.Annotations, RecordKey) })
	}
	forgetExclusion := edit(`"`+excluded+`":{"value":"true"},`, "")
	return []storyCase{
		{"a state waits for a refused taint, and for its removal", policed, "", func(s story) {
			s.rival("a", annotate(RequestKey, "true"))
			s.agent("a", shows(settling, "annotation:taint", exclusion), waitsForMark)
			s.enter(RequestKey, "true", "a")
			s.rival("a", annotate(RequestKey, "never"))
			s.agent("a", shows(recovering, "", maintenanceTaint))
			s.agent("a", shows("", ""))
		}},
		{"excluded without the taint", policed, TrueState, func(s story) {
			s.rival("a", annotate(RequestKey, "true"))
			s.agent("a", shows("excluded", "annotation:taint", exclusion), waitsForMark)
		}},
		{"a taint left out that nobody refuses", Machine{}, TrueState, func(s story) {
			s.rival("a", annotate(RequestKey, "true"))
			s.agent("a", shows(settling, "annotation:taint", exclusion), waitsForMark)
		}},
		{"back with the cordon on", policed, TrueState, func(s story) {
			s.drain()
			s.rival("a", annotate(RequestKey, "false"))
			s.agent("a", shows("", "", cordon))
		}},
		{"recovering behind a closed gate", Machine{}, "", behind(notReady, shows(recovering, "", exclusion, cordon))},
		{"uncordoned behind a closed gate", Machine{}, Gates, behind(notReady, shows(recovering, "", exclusion))},
		{"back without a network", Machine{}, Gates, behind(noNetwork, shows("", ""))},
		{"back on a status from before a reboot", Machine{}, Gates, behind(reboot, shows("", ""))},
		{"not cordoned behind a closed gate", Machine{}, Gates, func(s story) {
			s.enter(RequestKey, "true", "a")
			s.rival("a", notReady, annotate(RequestKey, "false"))
			s.agent("a", shows(recovering, "", exclusion))
		}},
		{"a verdict outlives its boot", Machine{}, Gates, func(s story) {
			s.rival("a", readyIn("1"), reboot)
			s.agent("a", readyIn("2"))
		}},
		{"a lost record takes the cordon", Machine{}, "", func(s story) {
			loseRecord(s)
			s.agent("a", shows(draining, "annotation:drain", exclusion, maintenanceTaint, cordon), forgetExclusion)
		}},
		{"a lost record leaves the cordon behind", Machine{}, Record, func(s story) {
			loseRecord(s)
			s.agent("a", shows(draining, "annotation:drain", exclusion, maintenanceTaint, cordon), forgetExclusion, edit(`"cordon":{"value":"true"},`, ""))
		}},
	}
}
