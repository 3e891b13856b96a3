package report

import (
	"fmt"
	"strings"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// Progress gives the phase of a node's maintenance, and what it waits for.
func Progress(n state.Node) string {
	if blockers := n.Record.Maintenance.Blockers; len(blockers) > 0 {
		return string(n.Phase()) + ", waits for " + Blockers(blockers)
	}
	return string(n.Phase())
}

// Return says how far a node has come back whose request was withdrawn.
func Return(n state.Node) string {
	switch signals := n.Record.Maintenance.Causes.Signals(); {
	case len(signals.Admitted()) > 0:
		return string(n.Phase()) + ", kept out by " + strings.Join(signals.Admitted().Names(), ", ")
	case n.IsOut():
		return Progress(n)
	case len(signals) > 0:
		return string(n.Phase()) + ", about to be taken out by " + strings.Join(signals.Names(), ", ")
	}
	return "back from maintenance"
}

// Holds says what keeps a node out of service, besides a request.
func Holds(n state.Node) (holds []string) {
	if signals := n.Record.Maintenance.Causes.Signals(); len(signals) > 0 {
		verb := "still waits for its turn"
		if len(signals.Admitted()) > 0 {
			verb, signals = "stays out", signals.Admitted()
		}
		holds = append(holds, fmt.Sprintf("%s: %s because of: %s. To override every signal: kubectl annotate node %[1]s %[4]s=never --overwrite",
			n.Name, verb, state.OneLine(strings.Join(signals.Names(), ", ")), marks.MaintenanceRequest))
	}
	for _, mark := range foreignMarks(n) {
		holds = append(holds, n.Name+": the "+mark)
	}
	return holds
}

// Unready says why a node that is not in maintenance is not ready either.
func Unready(n state.Node) string {
	if len(n.Record.Blockers) > 0 {
		return "not ready, waits for " + NotReady(n.Record)
	}
	return "not ready: " + marks.Condition(n.Node, marks.ConditionReady).Message
}
