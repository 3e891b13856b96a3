package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/detect"
	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/marks"
)

// completionTimeout keeps an unreachable cluster from freezing the shell.
const completionTimeout = 5 * time.Second

// completeNodes offers Node names to every command under parent that takes them.
func completeNodes(p Process, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		completeNodes(p, cmd)
		if strings.Contains(cmd.Use, "NODE") {
			cmd.ValidArgsFunction = p.nodeNames
		} else if !cmd.HasSubCommands() {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
}

func (p Process) nodeNames(cmd *cobra.Command, given []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	if len(given) > 0 && !strings.Contains(cmd.Use, "NODE...") {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	p.eachNode(cmd, func(node *corev1.Node) {
		if strings.HasPrefix(node.Name, prefix) && !slices.Contains(given, node.Name) {
			names = append(names, node.Name)
		}
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}

// ownerNames offers the owners that have a request on any Node.
func (p Process) ownerNames(cmd *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	p.eachNode(cmd, func(node *corev1.Node) {
		for key := range node.Annotations {
			if owner, ok := strings.CutPrefix(key, marks.RequestPrefix); ok && strings.HasPrefix(owner, prefix) {
				names = append(names, owner)
			}
		}
	})
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

// eachNode keeps quiet about failures, which would land in the middle of a command line.
func (p Process) eachNode(cmd *cobra.Command, visit func(*corev1.Node)) {
	cfg, _, _ := config.Load(p.Environ, detect.Clouds())
	cluster := clusterFlags{kubeconfig: cmd.Flag("kubeconfig").Value.String(), context: cmd.Flag("context").Value.String()}
	client, err := cluster.connect(p, cfg)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	for node, err := range client.Nodes(ctx, "") {
		if err == nil {
			visit(node)
		}
	}
}
