package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/state"
)

// writeAttempts is how often an object is tried when other writers keep getting in first.
const writeAttempts = 20

// maintainer holds what start and stop share.
type maintainer struct {
	Process
	selection
	cluster *clusterFlags
	client  *kube.Client

	owner        string
	wait, dryRun bool
	timeout      time.Duration
	// patience stands in for the timeout in a roll, which takes as long as it has nodes.
	patience time.Duration
}

func maintenanceCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "maintenance start|stop",
		Short: "Take nodes out of service, or bring them back",
		// Left to cobra, a mistyped verb would print the help and succeed, and the script would go on to reboot.
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError("say start or stop: see '%s --help'", cmd.CommandPath())
		},
	}
	cmd.AddCommand(startCommand(p), stopCommand(p))
	return cmd
}

func newMaintainer(p Process, cmd *cobra.Command, goal string) *maintainer {
	m := &maintainer{Process: p, cluster: addClusterFlags(cmd)}
	m.addFlag(cmd)
	cmd.Flags().StringVar(&m.owner, "owner", "", "the `name` of the team or pipeline whose request this is; a node stays out until every owner's has gone")
	_ = cmd.RegisterFlagCompletionFunc("owner", p.ownerNames) // fails only for an unknown flag
	cmd.Flags().BoolVar(&m.wait, "wait", false, "show progress, and succeed only when "+goal)
	cmd.Flags().DurationVar(&m.timeout, "timeout", 15*time.Minute, "how long to wait before exiting with 4; 0 is no limit")
	return m
}

// prepare returns the chosen Nodes, all or none, so that a mistyped name changes nothing.
func (m *maintainer) prepare(cmd *cobra.Command, args []string) ([]*corev1.Node, error) {
	if err := m.parse(args); err != nil {
		return nil, err
	}
	// An empty name is a script's unset variable, and must not reach the request that has no owner.
	if err := state.CheckOwner(m.owner); err != nil && cmd.Flags().Changed("owner") {
		return nil, usageError("--owner: %w", err)
	}
	cfg, err := m.settings()
	switch m.dryRun = cfg.DryRun; {
	case err != nil:
		return nil, err
	case len(m.names) == 0 && m.selector == "":
		return nil, usageError("name the Nodes, or give a selector with -l")
	case m.timeout < 0, cmd.Flags().Changed("timeout") && !m.wait:
		return nil, usageError("--timeout takes a duration of 0 or more, and needs --wait")
	case m.dryRun && m.wait:
		return nil, usageError("with NODEMARK_DRY_RUN there is nothing to --wait for")
	}
	if m.client, err = m.cluster.connect(m.Process, cfg); err != nil {
		return nil, err
	}
	nodes, err := m.read(cmd.Context(), m.client)
	if err == nil && len(nodes) == 0 {
		err = fmt.Errorf("no Node matches %s", m.selector)
	}
	return nodes, err
}

// caller returns whom the API server takes this command's user for, or "" if it does not say.
func (m *maintainer) caller(ctx context.Context) string {
	name, err := m.client.Caller(ctx)
	if err != nil {
		m.note("going on without the caller's name", err)
	}
	return printable(name)
}

// edit returns a Node with other requests, and the news of that. An error refuses the change.
type edit func(n state.Node, now time.Time) (_ *corev1.Node, news string, _ error)

// vet tries an edit on every Node, so that one refusal changes none of them. It returns those that it would change.
func vet(nodes []*corev1.Node, change edit) (changed []*corev1.Node, _ error) {
	var refusals []string
	for _, node := range nodes {
		if edited, _, err := change(state.Of(node), time.Now()); err != nil {
			refusals = append(refusals, node.Name+": "+err.Error())
		} else if !maps.Equal(edited.Annotations, node.Annotations) {
			changed = append(changed, node)
		}
	}
	if len(refusals) > 0 {
		return nil, fmt.Errorf("refused, and nothing was changed:\n  %s", someOf(refusals, "\n  "))
	}
	return changed, nil
}

// write edits each Node in one patch, and returns the Nodes that took it.
func (m *maintainer) write(ctx context.Context, nodes []*corev1.Node, change edit) (written []*corev1.Node, failures error) {
	for _, node := range nodes {
		node, news, err := m.patch(ctx, node, change)
		if failures = errors.Join(failures, err); err == nil {
			written = append(written, node)
			fmt.Fprintf(m.Stdout, "%s: %s\n", node.Name, news)
		}
	}
	return written, failures
}

// patch makes the edit anew after each conflict, so what it checks holds for the very Node that is replaced.
func (m *maintainer) patch(ctx context.Context, node *corev1.Node, change edit) (_ *corev1.Node, news string, _ error) {
	for attempt := 1; ; attempt++ {
		edited, news, err := change(state.Of(node), time.Now())
		if err != nil {
			return nil, "", fmt.Errorf("%s: refused: %w", node.Name, err)
		}
		if m.dryRun {
			return edited, news + " (dry run)", nil
		}
		patched, err := m.client.PatchNode(ctx, node, edited)
		if !apierrors.IsConflict(err) || attempt == writeAttempts {
			return patched, news, err
		}
		if node, err = m.client.GetNode(ctx, node.Name); err != nil {
			return nil, "", err
		}
	}
}
