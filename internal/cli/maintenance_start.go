package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/servicing"
	"github.com/nodemark/nodemark/internal/state"
)

func startCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start NODE... | -l SELECTOR",
		Short: "Ask for maintenance: out of the load balancers, tainted, and drained or rebooted on request",
		Long: "Ask for maintenance. Each node's agent does the work, within the budgets.\n" +
			"Each --owner has a request of its own. Without one, a standing request with another reason or caller is replaced only with --replace.\n" +
			"With --reboot, each node is rebooted once for an owner and reason: the same command only goes on with those that are left.\n" +
			"With --wait, exit code 0 means that every agent has carried out this very request.",
		Example: "  nodemark maintenance start worker-1 --owner hardware --drain --reason 'DIMM swap' --wait && ssh worker-1 sudo poweroff\n" +
			"  nodemark maintenance start -l pool=web --owner patching --reboot --reason 'kernel 6.12' --wait",
	}
	m := newMaintainer(p, cmd, "every node is excluded and settled, and drained if that is its action; with --reboot, rebooted and back in service")
	cmd.Flag("timeout").Usage += ". With --reboot, the default is to wait until no node has moved for an hour"
	reason := cmd.Flags().String("reason", "", "why; shown in events and in the status")
	span := cmd.Flags().Duration("for", 0, "let the request lapse this long from now")
	drain := cmd.Flags().Bool("drain", false, "also cordon the nodes and evict their pods")
	reboot := cmd.Flags().Bool("reboot", false, "drain each node, reboot it once and bring it back; needs the chart's reboot.enabled")
	force := cmd.Flags().Bool("force", false, "take all the nodes out at once, past the budgets, even the last that serves")
	inWindow := cmd.Flags().Bool("in-window", false, "wait for each node's maintenance window")
	replace := cmd.Flags().Bool("replace", false, "replace the request with no owner even if it has another reason or caller; with --reboot, ask anew even of a node that has had its reboot")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("for") && *span < time.Second {
			return usageError("--for takes a duration of a second or more, such as 2h")
		}
		nodes, err := m.prepare(cmd, args)
		if err != nil {
			return err
		}
		r := state.Request{Owner: m.owner, Cause: servicing.Annotation, Reason: printable(*reason), InWindow: *inWindow, By: m.caller(cmd.Context()), ID: rand.Text()}
		if *force {
			r.Cause = servicing.Force
		}
		switch {
		case *reboot:
			if r.Action = config.ActionReboot; !cmd.Flags().Changed("timeout") {
				m.timeout, m.patience = 0, rollPatience
			}
		case *drain:
			r.Action = config.ActionDrain
		}
		if *span > 0 {
			r.Until = new(time.Now().Add(*span).Round(time.Second).UTC())
		}
		return m.start(cmd.Context(), nodes, r, *replace)
	}
	return cmd
}

func (m *maintainer) start(ctx context.Context, nodes []*corev1.Node, r state.Request, replace bool) error {
	if size := len(r.Text()); r.Owner != "" && size > state.MaxRequestSize {
		return usageError("the request has %d bytes, and the limit is %d: shorten --reason", size, state.MaxRequestSize)
	}
	change, roll := ask(r, replace), r.Action == config.ActionReboot
	if roll && !replace {
		change = askOnce(r)
	}
	asked, err := vet(nodes, change)
	if err == nil && len(asked) > 0 {
		err = m.safeguard(ctx, asked, r.Cause == servicing.Force)
	}
	if err != nil {
		return err
	}
	for _, node := range asked {
		if never := state.Of(node).Request().Never; never && r.Owner == "" {
			m.warn(node.Name + ": this replaces " + marks.MaintenanceRequest + "=never, so signals and owners' requests count again")
		} else if never {
			m.warn(node.Name + ": " + report.Overridden(node.Name))
		}
		if marks.Condition(node, marks.ConditionMaintenance).Status == "" {
			m.warn(node.Name + ": no agent has ever reported on this Node, and nothing happens until one does")
		}
	}
	written, err := m.write(ctx, nodes, change)
	if roll {
		m.warnOfRoll(nodes, asked, r)
	}
	if err != nil || !m.wait {
		return err
	}
	w, wayOn := newWaiter(m.Process, written, carriedOut(r)), ""
	if roll {
		w.goal, w.roll, w.patience = rolled(written, r.Owner), true, m.patience
		wayOn = ". The agents go on, and the same command without --replace waits again and reboots no node twice"
	}
	if err := m.await(ctx, w); err != nil {
		return fmt.Errorf("%w\nNothing was withdrawn; '%s' does that%s", err, report.StopCommand("NODE", r.Owner), wayOn)
	}
	return nil
}

// ask is the edit that makes a request, in place of its owner's earlier one.
func ask(r state.Request, replace bool) edit {
	return func(n state.Node, now time.Time) (*corev1.Node, string, error) {
		all, news := n.Requests(), "maintenance requested"
		if r.Action == config.ActionReboot {
			news = "reboot requested"
		}
		was := all.Of(r.Owner)
		others := slices.DeleteFunc(all, func(o state.Request) bool { return o.Owner == "" || o.Owner == r.Owner || o.Cause == "" })
		switch {
		case r.Owner != "" && len(others) >= state.MaxOwners:
			return nil, "", fmt.Errorf("%w. Lapsed and done ones count until they are stopped; 'nodemark describe %s' lists them", state.ErrTooManyOwners, n.Name)
		case was.Done != nil:
			return r.On(n.Node), news + ", in place of " + report.Request(was) + ", which is done", nil
		case !was.Stands(now) || repeats(r, was):
			return r.On(n.Node), news, nil
		case r.Owner == "" && !replace:
			return nil, "", fmt.Errorf("%s stands, and has another reason or caller. Add yours beside it with --owner NAME, or take it over with --replace", report.Request(was))
		}
		return r.On(n.Node), news + ", in place of " + report.Request(was), nil
	}
}

// repeats reports whether a request is an earlier one made again. Where only one of them names its caller, a reason must vouch for that.
func repeats(r, was state.Request) bool {
	by := printable(was.By)
	return r.Reason == printable(was.Reason) && (r.By == by || r.Reason != "" && (r.By == "" || by == ""))
}
