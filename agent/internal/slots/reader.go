package slots

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// nodeReader reads as few Nodes as a decision needs.
type nodeReader struct {
	client *kube.Client
	ledger ledger
	claim  ticket
	fleet
	// partner is a later reader whose Nodes that are out this one finds too, and hasOut is set once that is done.
	partner *nodeReader
	hasOut  bool
}

func newNodeReader(client *kube.Client, l ledger, claim ticket, now time.Time) *nodeReader {
	r := &nodeReader{client: client, ledger: l, claim: claim, fleet: fleet{nodes: map[string]member{}}}
	r.audited = l.Rebuild != "" || auditDue(l, claim, now)
	r.complete = r.audited || l.names(claim.Node) || claim.Capped()
	return r
}

// shareOut lets one list of the Nodes that are out serve a pool and the fleet, since each list costs the API server all Nodes.
// Both Leases have been read by then. A rebuild must list the waiters first, and so does without.
func shareOut(readers []*nodeReader) {
	if n := len(readers); n > 1 {
		pool, fleet := readers[n-2], readers[n-1]
		if pool.claim.Scope == state.Pool && pool.complete && fleet.complete && fleet.ledger.Rebuild == "" {
			pool.partner = fleet
		}
	}
}

// read takes nothing that a grant depends on from a cache, which may be older than the ledger, except the size behind a percentage.
// It goes in the order of the states, so that a Node that moves on meanwhile is seen twice rather than never.
func (r *nodeReader) read(ctx context.Context) (fleet, error) {
	if r.ledger.Rebuild != "" {
		if err := r.findPending(ctx, kube.Latest); err != nil {
			return fleet{}, err
		}
	}
	if r.audited && r.claim.MaxPercent > 0 {
		if err := r.findSize(ctx); err != nil {
			return fleet{}, err
		}
	}
	if err := r.findServing(ctx); err != nil || !r.complete {
		return r.fleet, err
	}
	if err := r.findOut(ctx); err != nil {
		return fleet{}, err
	}
	err := r.findHolders(ctx)
	return r.fleet, err
}

func (r *nodeReader) findPending(ctx context.Context, freshness kube.Freshness) error {
	r.pending = nil
	for _, selector := range r.inGroup(marks.MaintenanceState + "=" + string(state.Pending)) {
		names, err := r.client.NodeNames(ctx, selector, freshness)
		if err != nil {
			return err
		}
		r.pending = append(r.pending, names...)
	}
	return nil
}

func (r *nodeReader) findSize(ctx context.Context) error {
	for _, selector := range r.claim.Selectors() {
		names, err := r.client.NodeNames(ctx, selector, kube.Cached)
		if err != nil {
			return err
		}
		r.size += len(names)
	}
	return nil
}

// findServing stops as soon as it has found enough.
func (r *nodeReader) findServing(ctx context.Context) error {
	const spare = 4 // for Nodes that turn out not to count
	missing := r.claim.MinServing
	away := r.ledger.away(r.fleet)
	var out []string
	for _, phase := range state.Phases() {
		if phase.IsOut() {
			out = append(out, string(phase))
		}
	}
	for _, selector := range r.inGroup(fmt.Sprintf("%s!=true,%s notin (%s)", marks.Exclusion, marks.MaintenanceState, strings.Join(out, ","))) {
		if missing == 0 {
			break
		}
		for node, err := range r.client.SomeNodes(ctx, selector, missing+spare) {
			if err != nil {
				return err
			}
			m := memberOf(node, r.claim)
			r.nodes[node.Name] = m
			if m.serves && node.Name != r.claim.Node && !away[node.Name] && !r.ledger.cools(node.Name) {
				if missing--; missing == 0 {
					break
				}
			}
		}
	}
	return nil
}

func (r *nodeReader) findOut(ctx context.Context) error {
	out := fmt.Sprintf("%s,%[1]s!=%s", marks.MaintenanceState, string(state.Pending))
	selectors := r.inGroup(out)
	switch {
	case r.hasOut:
		return nil
	case r.claim.Scope == state.ControlPlane: // no label shows which are not Ready
		selectors = r.claim.Selectors()
	case r.partner != nil:
		selectors, r.partner.hasOut = []string{out}, true
	}
	for _, selector := range selectors {
		for node, err := range r.client.Nodes(ctx, selector) {
			if err != nil {
				return err
			}
			if r.nodes[node.Name] = memberOf(node, r.claim); r.partner != nil {
				r.partner.nodes[node.Name] = memberOf(node, r.partner.claim)
			}
		}
	}
	return nil
}

// findHolders reads the holders that no list had: those on their way in or out, gone, or moved to another group.
func (r *nodeReader) findHolders(ctx context.Context) error {
	for _, h := range r.ledger.Holders {
		if _, seen := r.nodes[h.Node]; seen {
			continue
		}
		node, err := r.client.GetNode(ctx, h.Node)
		if err == nil {
			r.nodes[h.Node] = memberOf(node, r.claim)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// inGroup narrows a selector to the Nodes that the budget covers.
func (r *nodeReader) inGroup(selector string) (narrowed []string) {
	for _, covered := range r.claim.Selectors() {
		narrowed = append(narrowed, state.And(covered, selector))
	}
	return narrowed
}
