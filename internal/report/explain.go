package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// Coverage names the Nodes that a budget counts.
func Coverage(c state.Coverage) string {
	name := "the cluster"
	switch {
	case c.Scope == state.ControlPlane:
		return "the control plane"
	case c.Scope == state.Pool:
		name = "the pool " + c.Pool
	case c.GroupLabel != "":
		name = "the group"
	}
	switch {
	case c.Group != "":
		return name + " with " + c.GroupLabel + "=" + c.Group
	case c.GroupLabel != "":
		return name + " without " + c.GroupLabel
	}
	return name
}

// Waits is Blockers as a list, in which each reason that pods have for staying is an item.
func Waits(blockers []state.Blocker) (items []string) {
	for _, b := range blockers {
		if len(b.Pods) == 0 {
			items = append(items, Blockers([]state.Blocker{b}))
		}
		for _, held := range b.Pods {
			b.Pods = []facts.HeldPods{held}
			items = append(items, Blockers([]state.Blocker{b}))
		}
	}
	return items
}

// Problems returns what is wrong and can be told from the Node alone, each with its way out.
func Problems(n state.Node, now time.Time) (problems []string) {
	const lowRoom = 1 << 10 // less than a maintenance adds to the record
	for _, e := range UnreadableRequests(n.Node, n.Requests()) {
		problems = append(problems, e.Message)
	}
	if n.Damage != nil {
		problems = append(problems, "The annotation "+marks.Owned+" cannot be read; a running agent rebuilds it")
	}
	if n.Free() < lowRoom {
		problems = append(problems, AnnotationsFull(n.Node).Message)
	}
	if began := n.Record.Maintenance.DrainSince; !began.IsZero() && !now.Before(config.Recorded(n.Record.Policy).DrainDue(began)) {
		problems = append(problems, "The drain that began at "+timeText(began)+" is overdue")
	}
	return problems
}

// OnlyInEvents reports whether an event with this reason tells of marks left unwritten, which the Node does not show.
func OnlyInEvents(reason string) bool {
	return slices.Contains([]string{
		"MarkContested", "ChangeRefused", "ChangeDelayed", "ChangesLeftOut", "NoRoomForMarks", "RulesBroken", "FeatureFileBroken", "FeatureIgnored",
	}, reason)
}

// Outing names the causes of a past maintenance.
func Outing(o state.Outing) string {
	var causes []string
	for _, c := range o.Causes {
		causes = append(causes, CauseName(c.Key)+aside(c.Reason, c.By))
	}
	return strings.Join(causes, "; ")
}

// Advice says what a person can do about a node's own causes.
func Advice(n state.Node, now time.Time) (advice []string) {
	requests := n.Requests()
	if marks.Condition(n.Node, marks.ConditionReady).Status == "" && !state.IsVirtual(n.Node) {
		advice = append(advice, "No agent has ever reported: see whether nodemark's pod runs on this node")
	}
	if requests.Never() {
		advice = append(advice, "To let requests and signals count again: "+unsayNever(n.Name))
	}
	for _, r := range requests {
		name := Request(state.Request{Owner: r.Owner})
		switch {
		case r.Done != nil:
			advice = append(advice, "To remove "+name+", which is done and holds nothing: "+StopCommand(n.Name, r.Owner))
		case r.Lapsed(now):
			advice = append(advice, "To remove "+name+", which has lapsed: "+StopCommand(n.Name, r.Owner))
		case r.Cause != "":
			advice = append(advice, "To withdraw "+name+": "+StopCommand(n.Name, r.Owner))
		}
	}
	switch {
	case requests.Never():
	case n.IsOut() && !state.IsReady(n.Node):
		advice = append(advice, DeadHolder(n.Name, state.Coverage{Scope: state.ControlPlane}.Covers(n.Node)))
	case len(n.Record.Maintenance.Causes.Signals()) > 0:
		advice = append(advice, "To override every signal and request: "+sayNever(n.Name))
	}
	for _, mark := range foreignMarks(n) {
		advice = append(advice, "The "+mark+" until they take it off")
	}
	return advice
}

// DeadHolder gives the way out when a node that is not Ready uses a slot.
func DeadHolder(node string, controlPlane bool) string {
	if controlPlane {
		return node + " is not Ready, and uses a slot of the control plane until it is mended or its Node is deleted"
	}
	return node + " is not Ready. If it will not come back soon, free its slot: " + sayNever(node)
}

// Overridden tells that a request counts for nothing on a node.
func Overridden(node string) string {
	return marks.MaintenanceRequest + "=never overrides every request; to lift it: " + unsayNever(node)
}

// StopCommand returns the command that withdraws an owner's request, or that of no owner.
func StopCommand(node, owner string) string {
	if owner != "" {
		node += " --owner " + owner
	}
	return "nodemark maintenance stop " + node
}

func sayNever(node string) string {
	return fmt.Sprintf("kubectl annotate node %s %s=never --overwrite", node, marks.MaintenanceRequest)
}

func unsayNever(node string) string {
	return fmt.Sprintf("kubectl annotate node %s %s-", node, marks.MaintenanceRequest)
}
