package checker

import corev1 "k8s.io/api/core/v1"

func ownerStories() []storyCase {
	const hardware, patching = OwnerPrefix + "hardware", OwnerPrefix + "patching"
	out := func(state, causes string, marks ...string) change {
		return shows(state, causes, append(marks, exclusion, maintenanceTaint)...)
	}
	// Two owners hold a, and then one of them writes its annotation anew.
	both := func(text string, then change) func(story) {
		return func(s story) {
			s.rival("a", annotate(hardware, `{"action":"drain"}`), annotate(patching, "true"))
			s.agent("a", out(draining, "@hardware:drain @patching:taint", cordon))
			s.rival("a", annotate(hardware, text))
			s.agent("a", then, edit(`"state"`, `"since":"","state"`))
		}
	}
	// One owner forces a out while b has the only slot, and another asks for a drain.
	crowded := func(then change) func(story) {
		return func(s story) {
			s.enter(RequestKey, "true", "b")
			s.rival("a", annotate(hardware, `{"force":true}`), annotate(patching, `{"action":"drain"}`))
			s.agent("a", then)
		}
	}
	one := Machine{MaxNodes: 1}
	return []storyCase{
		{"one owner leaves, and the other holds the node", Machine{}, "", both("false", out("excluded", "@patching:taint"))},
		{"one owner leaves, and takes the other's request along", Machine{}, NoWaiting, both("false", shows("", ""))},
		{"an owner's drain outlives its request", Machine{}, Causes, both(`{"until":"2001-01-01T00:00:00Z"}`, out(draining, "@hardware:drain @patching:taint", cordon))},
		{"a garbled request of an owner keeps what it had", Machine{}, "", both(`{"action":"dr`, out(draining, "@hardware:drain @patching:taint", cordon))},
		{"a garbled request of an owner is dropped", Machine{}, NoWaiting, both(`{"action":"dr`, out("excluded", "@patching:taint"))},
		{"a garbled request of an owner takes a node out", Machine{}, Causes, func(s story) {
			s.rival("a", annotate(hardware, `{"froce":true}`))
			s.agent("a", out("excluded", "@hardware:taint"))
		}},
		{"an owner waits beside another's force", one, "", crowded(out("excluded", "@hardware:taint @patching:drain?"))},
		{"an owner rides on another's force", one, Limits, crowded(out(draining, "@hardware:taint @patching:drain", cordon))},
		{"a drain for an owner that waits", one, Causes, crowded(out(draining, "@hardware:taint @patching:drain?", cordon))},
	}
}

func budgetStories() []storyCase {
	enter := func(names ...string) func(story) { return func(s story) { s.enter(RequestKey, "true", names...) } }
	notReady, controlPlane := ready(corev1.ConditionFalse), Machine{ControlPlane: true}
	writeOff := func(s story) {
		s.enter(RequestKey, "true", "a")
		s.rival("a", notReady, annotate(RequestKey, "never"))
		s.enter(RequestKey, "true", "b")
	}
	return []storyCase{
		{"two of the control plane, in two groups", controlPlane, Limits, func(s story) {
			s.nodes["b"].Group = "other"
			s.enter(RequestKey, "true", "a", "b")
		}},
		{"one of the control plane beside one that is not Ready", controlPlane, Limits, func(s story) {
			s.rival("a", notReady)
			s.enter(RequestKey, "true", "b")
		}},
		{"one of the control plane that is not Ready needs no slot", controlPlane, "", func(s story) {
			s.enter(RequestKey, "true", "a")
			s.rival("b", notReady)
			s.enter(RequestKey, "true", "b")
		}},
		{"never frees a dead node's slot in the fleet and the pool", Machine{MaxNodes: 1, Pool: Pool{Name: "p", MaxNodes: 1}}, "", writeOff},
		{"never frees a dead node's slot in the control plane", controlPlane, Limits, writeOff},
		{"too many of a pool", Machine{MaxNodes: 3, Pool: Pool{Name: "p", MaxNodes: 1}}, Limits, enter("a", "b")},
		{"one of each pool", Machine{Pool: Pool{Name: "p", MaxNodes: 1}}, "", func(s story) {
			s.nodes["b"].Pool.Name = "q"
			s.enter(RequestKey, "true", "a", "b")
		}},
		{"room in the pool and none in the fleet", Machine{MaxNodes: 1, Pool: Pool{Name: "p", MaxNodes: 2}}, Limits, enter("a", "b")},
		{"a percentage rounds up", Machine{Pool: Pool{Name: "p", MaxPercent: 34}}, "", enter("a", "b")},
		{"more than a percentage", Machine{Pool: Pool{Name: "p", MaxPercent: 33}}, Limits, enter("a", "b")},
		{"too few of a pool serving", Machine{Pool: Pool{Name: "p", MinServing: 2}}, Limits, enter("a", "b")},
		{"the last node of a pool, for a signal", Machine{Pool: Pool{Name: "p", MaxNodes: 1}}, LastServing, func(s story) {
			s.nodes["c"].Pool = Pool{}
			s.enter(UpdaterKey, "drain-rendered-2", "a", "b")
		}},
	}
}
