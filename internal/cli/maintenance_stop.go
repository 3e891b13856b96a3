package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/state"
)

func stopCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop NODE... | -l SELECTOR",
		Short: "Withdraw a request for maintenance",
		Long: "Withdraw the request of --owner, or else the one with no owner, and name whoever still holds the node.\n" +
			"A node returns when no request or signal keeps it out and its readiness gates pass.",
		Example: "  nodemark maintenance stop worker-1 --owner patching --wait",
	}
	m := newMaintainer(p, cmd, "every node is back from maintenance, whoever else holds it")
	var w withdrawal
	cmd.Flags().BoolVar(&w.all, "all-owners", false, "withdraw every request, whoever made it")
	force := cmd.Flags().Bool("force", false, "withdraw the request with no owner even if another caller made it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if w.all && cmd.Flags().Changed("owner") {
			return usageError("give either --owner or --all-owners, not both")
		}
		nodes, err := m.prepare(cmd, args)
		if err != nil {
			return err
		}
		if w.owner = m.owner; w.owner == "" && !w.all && !*force {
			w.caller = m.caller(cmd.Context())
		}
		return m.stop(cmd.Context(), nodes, w)
	}
	return cmd
}

func (m *maintainer) stop(ctx context.Context, nodes []*corev1.Node, w withdrawal) error {
	// Unlike start it goes on past a refusal: no node should stay out because of another.
	written, err := m.write(ctx, nodes, w.edit)
	for _, node := range written {
		m.warn(report.Holds(state.Of(node), time.Now())...)
	}
	if err != nil || !m.wait {
		return err
	}
	return m.await(ctx, newWaiter(m.Process, written, returned(w)))
}

// withdrawal says which requests a stop is about.
type withdrawal struct {
	owner string
	all   bool
	// caller is set if a request that someone else has made must stay.
	caller string
}

func (w withdrawal) covers(owner string) bool { return w.all || owner == w.owner }

func (w withdrawal) edit(n state.Node, now time.Time) (*corev1.Node, string, error) {
	node, gone := n.Node, []string{}
	for _, r := range n.Requests() {
		if !w.covers(r.Owner) {
			continue
		}
		// A pipeline that cleans up after its refused start would end the very maintenance that it was refused for.
		if by := printable(r.By); r.Stands(now) && by != "" && w.caller != "" && by != w.caller {
			return nil, "", fmt.Errorf("%s is another caller's, and you are %s. To withdraw it all the same, add --force", report.Request(r), w.caller)
		}
		if r.Cause != "" || len(r.Unreadable) > 0 {
			gone = append(gone, report.Request(r))
		}
		node = state.Request{Owner: r.Owner, Never: r.Never}.On(node) // the emergency exit stays in place
	}
	switch {
	case len(gone) == 0 && w.owner != "":
		return node, w.owner + " has no request to withdraw", nil
	case len(gone) == 0:
		return node, "nothing withdrawn", nil
	case w.all:
		return node, "withdrawn: " + strings.Join(gone, "; "), nil
	}
	return node, "request withdrawn", nil
}
