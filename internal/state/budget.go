package state

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/marks"
)

// The labels of a control-plane Node, new and old.
const (
	roleControlPlane = "node-role.kubernetes.io/control-plane"
	roleMaster       = "node-role.kubernetes.io/master"
)

// Scope says which kind of budget one is.
type Scope string

// The scopes, in the order in which their slots are taken.
const (
	ControlPlane Scope = "control-plane"
	Pool         Scope = "pool"
	Fleet        Scope = "fleet"
)

// Budget says how many of some Nodes may be out.
type Budget struct {
	Cooldown time.Duration `json:"cooldownNanos,omitempty"`
	Coverage `json:"covers"`
	Limits   `json:"limits"`
}

// Coverage says which Nodes a budget counts. Each has a Lease of its own.
type Coverage struct {
	// With a GroupLabel, only the Nodes count whose label is Group, or that lack it if Group is empty.
	Group      string `json:"group,omitempty"`
	GroupLabel string `json:"groupLabel,omitempty"`
	// Pool is the name of a pool's rule.
	Pool  string `json:"pool,omitempty"`
	Scope Scope  `json:"scope"`
}

// Limits are the most nodes in maintenance, as a number or a percentage, and the fewest left serving. Zero is no limit.
type Limits struct {
	MaxNodes   int `json:"maxNodes,omitempty"`
	MaxPercent int `json:"maxPercent,omitempty"`
	MinServing int `json:"minServing,omitempty"`
}

// Budgets returns those that cover a Node, in the order in which their slots are taken. They may have no limits.
func Budgets(p config.Policy, node *corev1.Node) (all []Budget) {
	grouped := func(scope Scope, pool string, label config.LabelKey) Coverage {
		return Coverage{Scope: scope, Pool: pool, GroupLabel: string(label), Group: node.Labels[string(label)]}
	}
	if c := (Coverage{Scope: ControlPlane}); c.Covers(node) {
		all = append(all, Budget{p.Pool.Cooldown, c, Limits{MaxNodes: int(p.MaintenanceMaxControlPlaneNodes)}})
	}
	if pool := p.Pool; pool.Name != "" {
		all = append(all, Budget{pool.Cooldown, grouped(Pool, pool.Name, pool.GroupLabel), limitsOf(pool.MaxNodes, pool.MinServing)})
	}
	return append(all, Budget{p.MaintenanceCooldown, grouped(Fleet, "", p.MaintenanceGroupLabel), limitsOf(p.MaintenanceMaxNodes, p.MaintenanceMinServing)})
}

func limitsOf(most config.Share, serving config.Limit) Limits {
	return Limits{MaxNodes: most.Nodes, MaxPercent: most.Percent, MinServing: int(serving)}
}

// Capped reports whether there is a limit on the nodes in maintenance.
func (l Limits) Capped() bool { return l.MaxNodes > 0 || l.MaxPercent > 0 }

// Among turns a percentage into a number, for a budget of that many Nodes. It rounds up.
func (l Limits) Among(size int) Limits {
	if l.MaxPercent > 0 {
		l.MaxNodes, l.MaxPercent = max(1, (size*l.MaxPercent+99)/100), 0
	}
	return l
}

// Allow reports whether a node may go out, beside that many others that are out and that serve. A percentage must have been resolved.
func (l Limits) Allow(out, serving int) bool {
	return (l.MaxNodes == 0 || out < l.MaxNodes) && serving >= l.MinServing
}

// Covers reports whether the budget counts the Node.
func (c Coverage) Covers(node *corev1.Node) bool {
	if c.Scope == ControlPlane {
		_, current := node.Labels[roleControlPlane]
		_, old := node.Labels[roleMaster]
		return current || old
	}
	return (c.Scope != Pool || node.Labels[marks.MaintenanceGroup] == c.Pool) && node.Labels[c.GroupLabel] == c.Group
}

// Selectors returns label selectors that together match each covered Node once.
func (c Coverage) Selectors() []string {
	pool := ""
	if c.Scope == Pool {
		pool = marks.MaintenanceGroup + "=" + c.Pool
	}
	switch group := c.GroupLabel + "=" + c.Group; {
	case c.Scope == ControlPlane:
		return []string{roleControlPlane, And(roleMaster, "!"+roleControlPlane)}
	case c.GroupLabel == "":
		return []string{pool}
	case c.Group == "": // the label is absent, or empty
		return []string{And(pool, "!"+c.GroupLabel), And(pool, group)}
	default:
		return []string{And(pool, group)}
	}
}

// And joins two label selectors, of which the first may be empty.
func And(first, second string) string {
	if first == "" {
		return second
	}
	return first + "," + second
}

// UsesSlot reports whether a covered Node counts against the most nodes in maintenance.
// To the control plane it makes no difference why a member is down.
func (c Coverage) UsesSlot(n Node) bool {
	if c.Scope == ControlPlane {
		return n.IsOut() || !IsReady(n.Node)
	}
	return n.IsOut() && !n.WrittenOff()
}

// WrittenOff reports whether a person has said never of a Node that is not Ready. That frees its slots with no agent there.
func (n Node) WrittenOff() bool { return !IsReady(n.Node) && n.Request().Never }
