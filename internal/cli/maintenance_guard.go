package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/state"
)

// outage is what a request would leave of the fleet.
type outage struct {
	chosen map[string]bool
	// taken are the chosen nodes that serve now.
	taken []string
	// unavailable holds the other nodes that do not serve, or are about to stop.
	unavailable map[string]bool
	remaining   int
}

func newOutage(chosen []*corev1.Node) *outage {
	o := &outage{chosen: map[string]bool{}, unavailable: map[string]bool{}}
	for _, node := range chosen {
		if o.chosen[node.Name] = true; state.Of(node).Serves() {
			o.taken = append(o.taken, node.Name)
		}
	}
	return o
}

// count takes in one node of the fleet.
func (o *outage) count(node *corev1.Node, now time.Time) {
	switch n := state.Of(node); {
	case o.chosen[node.Name]:
	case n.Serves() && n.Phase() == state.InService && !n.Request().Stands(now):
		o.remaining++
	default:
		o.unavailable[node.Name] = true
	}
}

func (o *outage) total() bool { return len(o.taken) > 0 && o.remaining == 0 }

// strands reports whether the request takes away the last endpoints of a Service.
func (o *outage) strands(s kube.LocalService) bool {
	return slices.ContainsFunc(s.Nodes, func(name string) bool { return o.chosen[name] }) &&
		!slices.ContainsFunc(s.Nodes, func(name string) bool { return !o.chosen[name] && !o.unavailable[name] })
}

// safeguard refuses to leave no node serving, and warns of Services that would lose their traffic.
func (m *maintainer) safeguard(ctx context.Context, chosen []*corev1.Node, force bool) error {
	o := newOutage(chosen)
	for node, err := range m.client.Nodes(ctx, "") {
		if err == nil {
			o.count(node, time.Now())
		} else if !force {
			return fmt.Errorf("make sure that another node serves: %w; --force skips this check, but takes the whole selection out at once, past the fleet's limits", err)
		}
	}
	if o.total() && !force {
		return fmt.Errorf("refused: without %s no node would be left serving, since every other is not Ready, excluded, virtual, being removed, in maintenance or asked to be. "+
			"Nothing was changed. Leave one serving node out of the selection; "+
			"--force would take the whole selection out at once, past the fleet's limits", someOf(o.taken, ", "))
	}

	services, err := m.client.LocalServices(ctx)
	if err != nil {
		fmt.Fprintln(m.Stderr, "note: Services with externalTrafficPolicy Local were not checked:", printable(err.Error()))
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
