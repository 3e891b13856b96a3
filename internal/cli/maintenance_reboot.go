package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/state"
)

// reboots reports whether a request is for a reboot, by its own action or by the node's usual one.
func reboots(n state.Node, r state.Request) bool {
	answer, _ := n.Record.Maintenance.Causes.Request(r.Owner)
	return r.Done != nil || r.Cause != "" && cmp.Or(r.Action, answer.Action) == config.ActionReboot
}

// askOnce is ask for a reboot. A new id would be another reboot, so a request of the same owner and reason keeps its own.
func askOnce(r state.Request) edit {
	return func(n state.Node, now time.Time) (*corev1.Node, string, error) {
		was, next := n.Requests().Of(r.Owner), r
		switch {
		case was.Never: // that is how a node is written off in the middle of a roll
			return n.Node, "not asked, since " + report.Overridden(n.Name), nil
		case !reboots(n, was) || printable(was.Reason) != r.Reason:
		case was.Done != nil:
			return n.Node, "nothing asked anew: it " + report.Fulfilled(*was.Done), nil
		case was.Lapsed(now): // its reboot may be under way
			next.ID = was.ID
		case was.Cause != r.Cause || was.InWindow != r.InWindow || (was.Until == nil) != (r.Until == nil):
			return n.Node, "reboot already requested, and left with its own --force, --in-window and --for; to change them, name this node with --replace", nil
		default:
			return n.Node, "reboot already requested", nil
		}
		return ask(next, false)(n, now)
	}
}

// warnOfRoll says what might surprise whoever asks for reboots. asked are the Nodes that get a new request.
func (m *maintainer) warnOfRoll(nodes, asked []*corev1.Node, r state.Request) {
	done := censusOf(nodes).where(func(n member) bool { return n.Requests().Of(r.Owner).Done != nil })
	if len(asked) == 0 && len(done) == len(nodes) {
		m.warn("no node is rebooted: the request of this owner and reason is done on each. For another reboot, give a new --reason or add --replace")
	}
	unlimited := censusOf(asked).where(func(n member) bool {
		return len(n.budgets) > 0 && !slices.ContainsFunc(n.budgets, state.Budget.Capped)
	})
	if len(unlimited) > 1 {
		m.warn("no maxNodes covers " + someOf(unlimited.names(), ", ") + ", so they may all be rebooted at once")
	}
}

// rolled is the goal of start --reboot. Each Node has a request of its own, which may be an earlier run's.
func rolled(nodes []*corev1.Node, owner string) goal {
	asked := map[string]state.Request{}
	for _, node := range nodes {
		asked[node.Name] = state.Of(node).Requests().Of(owner)
	}
	return func(n state.Node, now time.Time) (progress, error) {
		if asked[n.Name].Never {
			return progress{}, errors.New(report.Overridden(n.Name))
		}
		return carriedOut(asked[n.Name])(n, now)
	}
}

// backFromReboot says how far a node has come back that has had its reboot.
func backFromReboot(n state.Node, done state.Answer) (progress, error) {
	switch {
	case done.Assumed:
		return progress{}, fmt.Errorf("it %s; see how long the machine has been up, and to ask anew name it with --replace", report.Fulfilled(done))
	case n.IsOut():
		return progress{text: "rebooted, and " + printable(report.Return(n))}, nil
	case !state.IsReady(n.Node):
		return progress{text: "rebooted, and the Node is not Ready"}, nil
	case marks.Condition(n.Node, marks.ConditionReady).Status != corev1.ConditionTrue:
		return progress{text: "rebooted, and " + printable(report.Unready(n))}, nil
	}
	return progress{text: printable(report.Rebooted(n, done)), done: true}, nil
}

// asOf adds what the agent of a machine that is down cannot say: that it has gone down, and that its boot is late.
func asOf(n state.Node, now time.Time) state.Node {
	blockers := slices.Clone(n.Record.Maintenance.Blockers)
	for i, b := range blockers {
		if b.Kind == state.OnReboot && b.Detail == "" && !state.IsReady(n.Node) {
			b.Kind, b.Until = state.OnBoot, b.Since.Add(state.RebootTime)
		}
		if b.Kind == state.OnBoot && !now.Before(b.Until) {
			b.Kind = state.OnLateBoot
		}
		blockers[i] = b
	}
	n.Record.Maintenance.Blockers = blockers
	return n
}
