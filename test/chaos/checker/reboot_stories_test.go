package checker

const kernel = OwnerPrefix + "kernel"

func closed(state, causes string) change {
	return shows(state, causes, exclusion, maintenanceTaint, cordon)
}

// recording adds a field to the record, in its sorted place.
func recording(field string) change { return edit(`"taints"`, field+`,"taints"`) }

// decide has a request take the Node a as far as the state rebooting.
func (s story) decide(boot, id string) {
	s.rival("a", annotate(BootKey, boot), annotate(kernel, `{"action":"reboot","id":"`+id+`"}`))
	s.agent("a", closed(rebooting, "@kernel:reboot"), edit(`"name"`, `"id":"`+id+`","name"`),
		recording(`"reboot":{"bootID":"`+boot+`","for":[{"id":"`+id+`","key":"request:kernel"}]}`))
}

func (s story) order(o Order) {
	s.Read(s.objects["a"])
	s.HearOrder("a", o)
}

func strongerStories() []storyCase {
	// An owner has forced a out while b has the only slot, and now asks for more without force.
	asksForMore := func(action string, then func(story)) func(story) {
		return func(s story) {
			s.enter(RequestKey, "true", "b")
			s.rival("a", annotate(kernel, `{"action":"cordon","force":true}`))
			s.agent("a", closed("excluded", "@kernel:cordon"))
			s.rival("a", annotate(kernel, `{"action":"`+action+`"}`))
			then(s)
		}
	}
	waits := func(s story) { s.agent("a", edit(`"state"`, `"since":"","state"`)) }
	drain := func(s story) { s.agent("a", closed(draining, "@kernel:drain")) }
	one := Machine{MaxNodes: 1}
	return []storyCase{
		{"a stronger action waits for its slot", one, "", asksForMore("drain", func(s story) { waits(s); s.leave("b"); drain(s) })},
		{"a stronger action rides on the weaker", one, Limits, asksForMore("drain", drain)},
		{"a stronger action waits for nothing", Machine{}, NoWaiting, asksForMore("drain", waits)},
		{"an eviction for a stronger action that waits", one, LiveDrain, asksForMore("drain", func(s story) { s.Read(s.objects["a"]); s.evict() })},
		{"a reboot past a budget", one, Limits, asksForMore("reboot", func(s story) { s.order(Order{}) })},
	}
}

func rebootStories() []storyCase {
	first, second := Order{Boot: "1", Taken: true}, Order{Boot: "2", Taken: true}
	decided := func(then func(story)) func(story) { return func(s story) { s.decide("1", "x"); then(s) } }
	done := func(s story) {
		s.agent("a", shows(recovering, "", exclusion, cordon), recording(`"rebooted":[{"id":"x","key":"request:kernel"}]`))
	}
	withdrawn := func(then change) func(story) {
		return decided(func(s story) {
			s.order(first)
			s.rival("a", annotate(kernel, "false"))
			s.agent("a", then, recording(`"reboot":{"bootID":"1","ordered":"2030-01-01T00:00:00Z"}`))
		})
	}
	return []storyCase{
		{"a reboot that is ordered twice in one boot", Machine{}, "", decided(func(s story) {
			s.order(first)
			s.order(first)
			s.rival("a", annotate(BootKey, "2"))
			done(s)
		})},
		{"a reboot with a pod left", Machine{}, DrainedFirst, decided(func(s story) { s.order(Order{Boot: "1", PodLeft: true}) })},
		{"two orders after one read", Machine{}, LiveReboot, decided(func(s story) { s.order(first); s.HearOrder("a", first) })},
		{"an order after the request was withdrawn", Machine{}, LiveReboot, decided(func(s story) { s.rival("a", annotate(kernel, "false")); s.order(first) })},
		{"an order before the Node shows it", Machine{}, LiveReboot, decided(func(s story) { s.agent("a", closed(drained, "@kernel:reboot")); s.order(first) })},
		{"two reboots for one request", Machine{}, OneReboot, decided(func(s story) { s.order(first); s.decide("2", "x"); s.order(second) })},
		{"a reboot for each of two requests", Machine{}, "", decided(func(s story) { s.order(first); s.decide("2", "y"); s.order(second) })},
		{"done in the same boot", Machine{}, OneReboot, decided(done)},
		{"held for a reboot that has been ordered", Machine{}, "", withdrawn(closed(rebooting, ""))},
		{"opened though a reboot has been ordered", Machine{}, UnknownStays, withdrawn(shows(rebooting, "", exclusion))},
	}
}
