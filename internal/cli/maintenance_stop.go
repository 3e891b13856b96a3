package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/marks"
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
	written, err := m.write(ctx, nodes, "request withdrawn", func(node *corev1.Node) request {
		if requestOn(node).value == requestNever {
			return request{value: requestNever}
		}
		return request{}
	})
	goals := map[string]goal{}
	for _, node := range written {
		goals[node.Name] = returnProgress
		m.warn(holdsOn(node)...)
	}
	if err != nil || !m.wait {
		return err
	}
	return m.await(ctx, written, goals)
}

// holdsOn says what keeps a node out of service, besides a request.
func holdsOn(node *corev1.Node) (holds []string) {
	a := answerOn(node)
	if signals := printable(strings.Join(a.signals(), ", ")); signals != "" {
		verb := "stays out"
		if !marks.IsOut(a.State) {
			verb = "still waits for its turn"
		}
		holds = append(holds, fmt.Sprintf("%s: %s because of: %s. To override every signal: kubectl annotate node %[1]s %[4]s=never --overwrite",
			node.Name, verb, signals, marks.MaintenanceRequest))
	}
	record, _ := marks.ParseRecord(node.Annotations[marks.Owned]) // without one, nothing is ours
	if marks.IsExcluded(node) && !record.Owns(marks.Label(marks.Exclusion)) {
		holds = append(holds, node.Name+": the load-balancer exclusion is another writer's and stays")
	}
	if node.Spec.Unschedulable && !record.Owns(marks.Cordon()) {
		holds = append(holds, node.Name+": the cordon is another writer's and stays")
	}
	return holds
}
