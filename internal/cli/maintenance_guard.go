package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/state"
)

// outage is what a request would leave of the fleet.
type outage struct {
	fleet  census
	chosen map[string]bool
	// unavailable holds the other nodes that do not serve, or are about to stop.
	unavailable map[string]bool
}

func newOutage(fleet census, chosen []*corev1.Node, now time.Time) outage {
	o := outage{fleet, map[string]bool{}, map[string]bool{}}
	for _, node := range chosen {
		o.chosen[node.Name] = true
	}
	for _, n := range fleet {
		o.unavailable[n.Name] = !o.chosen[n.Name] && (!n.Serves() || n.Phase() != state.InService || len(n.Requests().Standing(now)) > 0)
	}
	return o
}

// takes reports whether the request takes a node out that serves.
func (o outage) takes(n member) bool { return o.chosen[n.Name] && n.Serves() }

func (o outage) spares(name string) bool { return !o.chosen[name] && !o.unavailable[name] }

// emptied returns the first of the cluster, its pools and their groups that would be left with no serving node.
func (o outage) emptied() (state.Coverage, bool) {
	touched := []state.Coverage{{Scope: state.Fleet}}
	for _, n := range o.fleet.where(o.takes) {
		for _, b := range n.budgets {
			if b.Scope != state.ControlPlane && !slices.Contains(touched, b.Coverage) {
				touched = append(touched, b.Coverage)
			}
		}
	}
	for _, c := range touched {
		part := o.fleet.within(c)
		if slices.ContainsFunc(part, o.takes) && !slices.ContainsFunc(part, func(n member) bool { return o.spares(n.Name) }) &&
			!slices.ContainsFunc(part.budgets(), func(b state.Budget) bool { return o.keepsOneServing(b, part) }) {
			return c, true
		}
	}
	return state.Coverage{}, false
}

// keepsOneServing reports whether a budget holds one of these nodes back, even if all of them are asked to go.
func (o outage) keepsOneServing(b state.Budget, part census) bool {
	bound := part.where(func(n member) bool { return n.keeps(b) })
	covered := o.fleet.within(b.Coverage)
	serving := len(bound.where(member.Serves))
	if serving == 0 {
		return false
	}
	if b.MinServing > 0 && serving == len(covered.where(member.Serves)) { // or nodes elsewhere could meet it
		return true
	}
	out := len(bound.where(func(n member) bool { return b.UsesSlot(n.Node) }))
	return b.Capped() && serving+out > b.Among(len(covered)).MaxNodes
}

// strands reports whether the request takes away the last endpoints of a Service.
func (o outage) strands(s kube.LocalService) bool {
	return slices.ContainsFunc(s.Nodes, func(name string) bool { return o.chosen[name] }) && !slices.ContainsFunc(s.Nodes, o.spares)
}

// safeguard refuses to leave the cluster, a pool or a group with no node serving, and warns of Services that would lose their traffic.
func (m *maintainer) safeguard(ctx context.Context, chosen []*corev1.Node, force bool) error {
	fleet, err := readCensus(ctx, m.client)
	if err != nil && !force {
		return fmt.Errorf("make sure that another node serves: %w; --force skips this check, but takes the whole selection out at once, past the budgets", err)
	}
	o := newOutage(fleet, chosen, time.Now())
	if c, empty := o.emptied(); empty && !force {
		return fmt.Errorf("refused: without %s no node would be left serving in %s, since every other is not Ready, excluded, virtual, being removed, in maintenance or asked to be, "+
			"and no maxNodes or minServing keeps one. Nothing was changed. Leave one serving node out of the selection, or set such a limit; "+
			"--force would take the whole selection out at once, past the budgets", someOf(fleet.within(c).where(o.takes).names(), ", "), printable(report.Coverage(c)))
	}

	services, err := m.client.LocalServices(ctx)
	if err != nil {
		m.note("Services with externalTrafficPolicy Local were not checked", err)
	}
	for _, s := range services {
		if o.strands(s) {
			m.warn(fmt.Sprintf("Service %s has externalTrafficPolicy Local and ready endpoints only on %s: it gets no external traffic until one runs on a serving node",
				s.Name, someOf(slices.Compact(slices.Sorted(slices.Values(s.Nodes))), ", ")))
		}
	}
	return nil
}

// someOf joins as many items as a person will read.
func someOf(items []string, separator string) string {
	const most = 10
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(items, separator)
}
