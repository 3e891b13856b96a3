package report

import (
	"fmt"
	"strings"
	"time"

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
	switch causes := n.Record.Maintenance.Causes; {
	case len(causes.Admitted()) > 0:
		return string(n.Phase()) + ", kept out by " + causeNames(causes.Admitted().Names())
	case n.IsOut():
		return Progress(n)
	case len(causes) > 0:
		return string(n.Phase()) + ", about to be taken out by " + causeNames(causes.Names())
	}
	return "back from maintenance"
}

// Request names a request, with its reason and who made it.
func Request(r state.Request) string {
	text := "the request with no owner"
	if r.Owner != "" {
		text = "the request of " + r.Owner
	}
	return text + aside(r.Reason, r.By)
}

// aside puts a reason and a caller in brackets, if there is either.
func aside(reason, by string) string {
	var parts []string
	if reason != "" {
		parts = append(parts, state.OneLine(reason))
	}
	if by != "" {
		parts = append(parts, "by "+state.OneLine(by))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// Holds says what keeps a node out of service, or is going to.
func Holds(n state.Node, now time.Time) (holds []string) {
	for _, r := range n.Requests().Standing(now) {
		verb := "is still to go out"
		if c, _ := n.Record.Maintenance.Causes.Request(r.Owner); c.IsAdmitted() {
			verb = "stays out"
		}
		holds = append(holds, fmt.Sprintf("%s: %s because of %s", n.Name, verb, Request(r)))
	}
	if signals := n.Record.Maintenance.Causes.Signals(); len(signals) > 0 {
		verb := "still waits for its turn"
		if len(signals.Admitted()) > 0 {
			verb, signals = "stays out", signals.Admitted()
		}
		holds = append(holds, fmt.Sprintf("%s: %s because of: %s. To override every signal and request: %s",
			n.Name, verb, state.OneLine(strings.Join(signals.Names(), ", ")), sayNever(n.Name)))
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
