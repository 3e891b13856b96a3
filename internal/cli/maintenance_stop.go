package cli

import (
	"context"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/state"
)

func stopCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop NODE... | -l SELECTOR",
		Short: "Withdraw the request for maintenance",
		Long:  "Withdraw the request for maintenance. A node returns when no signal keeps it out and its readiness gates pass.",
	}
	m := newMaintainer(p, cmd, "every node is back from maintenance")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		nodes, err := m.prepare(cmd, args)
		if err != nil {
			return err
		}
		return m.stop(cmd.Context(), nodes)
	}
	return cmd
}

func (m *maintainer) stop(ctx context.Context, nodes []*corev1.Node) error {
	written, err := m.write(ctx, nodes, "request withdrawn", func(n state.Node) state.Request {
		return state.Request{Never: n.Request().Never} // the emergency exit stays in place
	})
	for _, node := range written {
		m.warn(report.Holds(state.Of(node))...)
	}
	if err != nil || !m.wait {
		return err
	}
	return m.await(ctx, written, returned)
}
