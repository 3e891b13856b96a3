package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// Progress gives the phase of a node's maintenance, and what it waits for.
func Progress(n state.Node) string {
	text := string(n.Phase())
	if n.Phase() == state.Rebooting && !state.IsReady(n.Node) {
		text += " and not Ready"
	}
	if blockers := n.Record.Maintenance.Blockers; len(blockers) > 0 {
		text += ", waits for " + Blockers(blockers)
	}
	return text
}

// Return says how far a node has come back whose request was withdrawn, or is done.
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
	if n.Phase() == state.Rebooting && !n.Record.Reboot.Ordered.IsZero() {
		holds = append(holds, n.Name+": its reboot has been ordered, and cannot be called off")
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

// Rebooted tells of a node that is back from its reboot, and of what others still have on it.
func Rebooted(n state.Node, done state.Answer) string {
	parts := []string{"rebooted at " + timeText(done.At) + ", and back in service"}
	if causes := n.Record.Maintenance.Causes; len(causes) > 0 {
		parts = append(parts, "about to be taken out by "+causeNames(causes.Names()))
	}
	for _, mark := range foreignMarks(n) {
		parts = append(parts, "the "+mark)
	}
	return strings.Join(parts, "; ")
}

// Outlasted tells of each signal that is still there after its reboot.
func Outlasted(n state.Node) (problems []string) {
	for _, a := range outlasted(n) {
		problems = append(problems, SignalOutlastsReboot(a).Message)
	}
	return problems
}

// outlasted leaves out a node that is coming back: the record keeps a signal's answer until its source has been read.
func outlasted(n state.Node) state.Answers {
	return slices.DeleteFunc(slices.Clone(n.Record.Rebooted), func(a state.Answer) bool {
		return state.IsRequest(a.Key) || n.Phase() == state.Recovering || n.Phase() == state.Rebooting
	})
}

// RebootAdvice says what a person can do about a reboot that is held up, is in doubt or has not helped.
func RebootAdvice(n state.Node) (advice []string) {
	for _, b := range n.Record.Maintenance.Blockers {
		if text := unblockReboot(n, b); text != "" {
			advice = append(advice, text)
		}
	}
	for _, r := range n.Requests() {
		if r.Done != nil && r.Done.Assumed {
			advice = append(advice, "See how long the machine has been up. If it has not had its reboot, make "+Request(r)+" again for this node alone, with --replace")
		}
	}
	for _, a := range outlasted(n) {
		advice = append(advice, "Find out on the machine what still raises "+a.Key+". To reboot it again now: nodemark maintenance start "+n.Name+" --reboot")
	}
	return advice
}

func unblockReboot(n state.Node, b state.Blocker) string {
	switch owner, _ := state.OwnerOf(b.Object); {
	case b.Kind == state.OnRebootHelper:
		return "To install the reboot helper, upgrade the chart with reboot.enabled=true; the reboot then goes ahead"
	case b.Kind == state.OnVolume:
		return "If the volume stays attached, see what its CSI driver says: kubectl get volumeattachments | grep " + n.Name
	case b.Kind == state.OnUpdater:
		return "The reboot goes ahead when the updater has finished. If it is stuck, see its pod on this node"
	case b.Kind == state.OnRequest:
		return "The reboot goes ahead when " + Request(n.Requests().Of(owner)) + " has gone. Ask first: someone may be working on the machine"
	case b.Kind == state.OnReboot && b.Detail != "":
		return "The order is sent again every few seconds. See that the reboot helper's pod runs on this node, and what it logs; it refuses until the machine has been up for reboot.minUptime"
	case b.Kind == state.OnLateBoot && state.IsReady(n.Node):
		return "The order is not repeated. See the machine's journal for what holds up the shutdown, and reboot it yourself: any new boot counts"
	case b.Kind == state.OnLateBoot:
		return "The machine has not come back: look at its console"
	}
	return ""
}
