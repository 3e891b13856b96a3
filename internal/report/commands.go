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
	switch signals := strings.Join(n.Record.Maintenance.Signals(), ", "); {
	case signals != "" && n.IsOut():
		return string(n.Phase()) + ", kept out by " + signals
	case signals != "":
		return string(n.Phase()) + ", about to be taken out by " + signals
	case n.IsOut():
		return Progress(n)
	}
	return "back from maintenance"
}

// Holds says what keeps a node out of service, besides a request.
func Holds(n state.Node) (holds []string) {
	if signals := strings.Join(n.Record.Maintenance.Signals(), ", "); signals != "" {
		verb := "stays out"
		if !n.IsOut() {
			verb = "still waits for its turn"
		}
		holds = append(holds, fmt.Sprintf("%s: %s because of: %s. To override every signal: kubectl annotate node %[1]s %[4]s=never --overwrite",
			n.Name, verb, state.OneLine(signals), marks.MaintenanceRequest))
	}
	for _, mark := range foreignMarks(n) {
		holds = append(holds, n.Name+": the "+mark)
	}
	return holds
}
