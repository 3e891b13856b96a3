package checker

import (
	"errors"
	"fmt"
)

// AtRest returns nil if the Node is as it must be when it is Ready, every
// source answers and no cause for maintenance is left.
func (c *Checker) AtRest(name string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.nodes[name]
	v := n.last
	if v == nil {
		return errors.New("there is no such Node")
	}
	var problems []error
	want := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	for key, truth := range n.Detected {
		want(v.Labels[key] == truth && v.recorded(Label(key)), "the label %s is %q, and should be %q and on record", key, v.Labels[key], truth)
	}
	for mark, value := range n.Fixed {
		want(v.has(mark) && (!n.owned[mark] || v.marks[mark] == value), "the %s is not back", mark)
	}
	for _, mark := range []string{stateLabel, maintenanceTaint, startupTaint} {
		want(!v.has(mark), "the %s=%s is left", mark, v.marks[mark])
	}
	// Another writer's cordon is a signal, though none that starts maintenance.
	want(v.has(signalLabel) == v.has(cordon) && (!v.has(cordon) || v.marks[signalLabel] == cordon), "the %s is %q", signalLabel, v.marks[signalLabel])
	want(!n.owned[exclusion] && !n.owned[cordon], "the agent's exclusion or cordon is left")
	for mark := range v.record.marks {
		want(v.recorded(mark), "the record lists the %s with a value that the Node lacks", mark)
	}
	want(v.conditions["NodemarkReady"] == "True Ready" && v.conditions["NodemarkMaintenance"] == "False InService", "the conditions are %v", v.conditions)
	return errors.Join(problems...)
}
