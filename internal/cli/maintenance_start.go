package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/servicing"
	"github.com/nodemark/nodemark/internal/state"
)

func startCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start NODE... | -l SELECTOR",
		Short: "Ask for maintenance: out of the load balancers, tainted, and drained on request",
		Long: "Ask for maintenance, in place of any earlier request. Each node's agent does the work, within the fleet's limits.\n" +
			"With --wait, exit code 0 means that every agent has carried out this very request.",
		Example: "  nodemark maintenance start worker-1 --drain --reason 'new kernel' --wait && ssh worker-1 sudo reboot",
	}
	m := newMaintainer(p, cmd, "every node is excluded and settled, and drained if that is its action")
	reason := cmd.Flags().String("reason", "", "why; shown in events and in the status")
	span := cmd.Flags().Duration("for", 0, "let the request lapse this long from now")
	drain := cmd.Flags().Bool("drain", false, "also cordon the nodes and evict their pods")
	force := cmd.Flags().Bool("force", false, "take all the nodes out at once, past the fleet's limits, even the last that serves")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("for") && *span < time.Second {
			return usageError("--for takes a duration of a second or more, such as 2h")
		}
		nodes, err := m.prepare(cmd, args)
		if err != nil {
			return err
		}
		if err := m.safeguard(cmd.Context(), nodes, *force); err != nil {
			return err
		}
		r := state.Request{Cause: servicing.Annotation, Reason: printable(*reason), ID: rand.Text()}
		if *force {
			r.Cause = servicing.Force
		}
		if *drain {
			r.Action = config.ActionDrain
		}
		if *span > 0 {
			r.Until = new(time.Now().Add(*span).Round(time.Second).UTC())
		}
		return m.start(cmd.Context(), nodes, r)
	}
	return cmd
}

func (m *maintainer) start(ctx context.Context, nodes []*corev1.Node, r state.Request) error {
	for _, node := range nodes {
		if state.Of(node).Request().Never {
			m.warn(node.Name + ": this replaces " + marks.MaintenanceRequest + "=never, so signals count again")
		}
		if marks.Condition(node, marks.ConditionMaintenance).Status == "" {
			m.warn(node.Name + ": no agent has ever reported on this Node, and nothing happens until one does")
		}
	}
	written, err := m.write(ctx, nodes, "maintenance requested", func(state.Node) state.Request { return r })
	if err != nil || !m.wait {
		return err
	}
	if err := m.await(ctx, written, carriedOut(r)); err != nil {
		return fmt.Errorf("%w\nNothing was withdrawn; 'nodemark maintenance stop' does that", err)
	}
	return nil
}
