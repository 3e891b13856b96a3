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

// goal says how far a node has come. An error says that it will never get there.
type goal func(n state.Node, now time.Time) (progress, error)

type progress struct {
	text string
	done bool
	// unanswered is set while nothing shows that an agent has seen the command's write.
	unanswered bool
}

func unanswered() progress { return progress{text: "no agent has answered", unanswered: true} }

// carriedOut is the goal of start. It goes by the request's id, since any
// other answer on the Node may be that of an agent that is long gone.
func carriedOut(asked state.Request) goal {
	return func(n state.Node, now time.Time) (progress, error) {
		m, requests := n.Record.Maintenance, n.Requests()
		own, _ := m.Causes.Request(asked.Owner)
		request := requests.Of(asked.Owner)
		drains := cmp.Or(asked.Action, own.Action, m.Action).Includes(config.ActionDrain)
		switch {
		case request.Digest() != asked.Digest() && !request.Never:
			return progress{}, errors.New("someone else has changed or withdrawn the request, or made it again")
		case request.Done != nil:
			return backFromReboot(n, *request.Done)
		case requests.Never():
			return progress{}, errors.New(report.Overridden(n.Name))
		case m.Phase == state.Rebooting && slices.ContainsFunc(n.Record.Reboot.For, func(a state.Answer) bool { return a.ID == asked.ID }):
			return progress{text: printable(report.Progress(n))}, nil // too late to lapse
		case asked.Lapsed(now):
			return progress{}, fmt.Errorf("the request lapsed at %s; give a longer --for", asked.End().Format(time.RFC3339))
		case own.Name == "" || asked.ID != "" && !slices.Contains(m.Answered, asked.ID): // one that was made by hand has no id
			return unanswered(), nil
		case !own.RetryAt.IsZero():
			return progress{}, fmt.Errorf("the drain was aborted at its timeout, and is tried again at %s; 'nodemark describe %s' says what it waited for",
				own.RetryAt.Format(time.RFC3339), n.Name)
		case reboots(n, request):
			return progress{text: printable(report.Progress(n))}, nil
		case own.IsAdmitted() && drains && m.Phase == state.Drained && !n.Spec.Unschedulable:
			return progress{}, errors.New("it was uncordoned, so pods may have come back since the drain; stop the maintenance and start it again")
		}
		// Another cause's drain is not this request's to wait for. Its reboot is: nobody can work on a machine that is going down.
		reached := m.Phase == state.Drained || !drains && (m.Phase == state.Excluded || m.Phase == state.Draining)
		return progress{text: printable(report.Progress(n)), done: own.IsAdmitted() && reached}, nil
	}
}

// returned is the goal of stop. A Node that has registered anew remembers no maintenance, so it has to be ready as well.
func returned(w withdrawal) goal {
	return func(n state.Node, now time.Time) (progress, error) {
		m, ready := n.Record.Maintenance, marks.Condition(n.Node, marks.ConditionReady).Status
		standing := n.Requests().Standing(now)
		switch {
		case slices.ContainsFunc(standing, func(r state.Request) bool { return w.covers(r.Owner) }):
			return progress{}, errors.New("someone else has asked for maintenance again")
		case slices.ContainsFunc(m.Causes, func(c state.Cause) bool { return state.IsRequest(c.Name) && w.covers(c.Owner) }):
			return unanswered(), nil
		case n.IsOut() || len(m.Causes) > 0:
			return progress{text: printable(report.Return(n))}, nil
		case len(standing) > 0:
			return unanswered(), nil
		case ready == corev1.ConditionTrue || n.Request().Never || state.IsVirtual(n.Node):
			return progress{text: printable(report.Return(n)), done: true}, nil
		case ready == "":
			return unanswered(), nil
		}
		return progress{text: printable(report.Unready(n))}, nil
	}
}
