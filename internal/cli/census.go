package cli

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/state"
)

// member is a Node, with the budgets that its agent keeps to. It has none until an agent has written a record.
type member struct {
	state.Node
	budgets []state.Budget
}

func memberOf(node *corev1.Node) member {
	n := member{Node: state.Of(node)}
	if !n.Missing && n.Damage == nil {
		n.budgets = state.Budgets(config.Recorded(n.Record.Policy), node)
	}
	return n
}

// keeps reports whether the node's agent surely keeps to a budget. A record that has no policy
// stands for the defaults, but may also be that of a release without the control plane's budget.
func (n member) keeps(b state.Budget) bool {
	return (n.Record.PolicyRead || len(n.Record.Policy) > 0) && slices.Contains(n.budgets, b)
}

// census is the fleet, or a part of it.
type census []member

func censusOf(nodes []*corev1.Node) (c census) {
	for _, node := range nodes {
		c = append(c, memberOf(node))
	}
	return c
}

func readCensus(ctx context.Context, client *kube.Client) (census, error) {
	nodes, err := new(selection).read(ctx, client)
	return censusOf(nodes), err
}

func (c census) where(keep func(member) bool) (part census) {
	for _, n := range c {
		if keep(n) {
			part = append(part, n)
		}
	}
	return part
}

func (c census) within(coverage state.Coverage) census {
	return c.where(func(n member) bool { return coverage.Covers(n.Node.Node) })
}

func (c census) names() (names []string) {
	for _, n := range c {
		names = append(names, n.Name)
	}
	return names
}

// budgets returns each budget that has a limit, once. Agents that disagree on its limits make two of it.
func (c census) budgets() (all []state.Budget) {
	for _, n := range c {
		for _, b := range n.budgets {
			if b.Limits != (state.Limits{}) && !slices.Contains(all, b) {
				all = append(all, b)
			}
		}
	}
	return all
}
