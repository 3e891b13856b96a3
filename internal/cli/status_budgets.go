package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nodemark/nodemark/internal/report"
	"github.com/nodemark/nodemark/internal/state"
)

// budgetStatus is a budget and its use, as the Nodes show it. The Lease is in a namespace that the caller need not know.
type budgetStatus struct {
	state.Coverage
	// Limits has a percentage both as it is set and as a number.
	state.Limits
	Cooldown string   `json:"cooldown,omitempty"`
	Nodes    int      `json:"nodes"`
	Serving  int      `json:"serving"`
	Holders  []holder `json:"holders,omitempty"`
	// Cooling are the nodes that came back less than the cooldown ago, and Waiting those that wait for a slot.
	Cooling []string `json:"cooling,omitempty"`
	Waiting []string `json:"waiting,omitempty"`
}

// holder is a node that uses a slot.
type holder struct {
	Node   string   `json:"node"`
	State  string   `json:"state,omitempty"`
	Ready  bool     `json:"ready"`
	Causes []string `json:"causes,omitempty"`
}

// summary returns the use of every budget, in the order in which their slots are taken.
func (c census) summary(now time.Time) (all []budgetStatus) {
	for _, b := range c.budgets() {
		all = append(all, c.use(b, now))
	}
	order := []state.Scope{state.ControlPlane, state.Pool, state.Fleet}
	slices.SortStableFunc(all, func(a, b budgetStatus) int {
		return cmp.Or(slices.Index(order, a.Scope)-slices.Index(order, b.Scope), cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Group, b.Group))
	})
	return all
}

func (c census) use(b state.Budget, now time.Time) budgetStatus {
	covered := c.within(b.Coverage)
	s := budgetStatus{Coverage: b.Coverage, Limits: b.Limits, Nodes: len(covered)}
	s.MaxNodes = b.Among(s.Nodes).MaxNodes
	if b.Cooldown > 0 {
		s.Cooldown = b.Cooldown.String()
	}
	for _, n := range covered {
		history := n.Record.History
		switch {
		case b.UsesSlot(n.Node):
			s.Holders = append(s.Holders, holder{n.Name, printable(string(n.Phase())), state.IsReady(n.Node.Node), printableAll(n.Record.Maintenance.Causes.Admitted().Names())})
		case b.Cooldown > 0 && len(history) > 0 && now.Sub(history[len(history)-1].Ended) < b.Cooldown:
			s.Cooling = append(s.Cooling, n.Name)
		case n.Serves():
			s.Serving++
		}
		if slices.ContainsFunc(n.needs(), func(need state.Budget) bool { return need.Coverage == b.Coverage }) {
			s.Waiting = append(s.Waiting, n.Name)
		}
	}
	return s
}

// needs returns the budgets in which the node waits for a slot, each with the limits that hold its causes back.
func (n member) needs() (all []state.Budget) {
	for _, blocker := range n.Record.Maintenance.Blockers {
		for _, b := range blocker.Budgets {
			if !slices.Contains(all, b) {
				all = append(all, b)
			}
		}
	}
	return all
}

func (s budgetStatus) name() string {
	return strings.TrimPrefix(printable(report.Coverage(s.Coverage)), "the ")
}

func (s budgetStatus) serving() string {
	if s.MinServing > 0 {
		return fmt.Sprintf("%d (min %d)", s.Serving, s.MinServing)
	}
	return fmt.Sprint(s.Serving)
}

// slots says how many are used, and of how many.
func (s budgetStatus) slots() string {
	used := fmt.Sprint(len(s.Holders) + len(s.Cooling))
	switch {
	case s.MaxPercent > 0:
		return fmt.Sprintf("%s/%d (%d%%)", used, s.MaxNodes, s.MaxPercent)
	case s.MaxNodes > 0:
		return fmt.Sprintf("%s/%d", used, s.MaxNodes)
	}
	return used
}

// users names each node that uses a slot, in a holder's case as name says.
func (s budgetStatus) users(name func(holder) string) (names []string) {
	for _, h := range s.Holders {
		names = append(names, name(h))
	}
	for _, node := range s.Cooling {
		names = append(names, node+" (cooling down)")
	}
	return names
}

func (h holder) brief() string {
	if !h.Ready {
		return h.Node + " (not Ready)"
	}
	return h.Node
}

func (h holder) full() string {
	var causes []string
	for _, key := range h.Causes {
		causes = append(causes, report.CauseName(key))
	}
	text := h.brief()
	if h.State != "" {
		text += ", " + h.State
	}
	if len(causes) > 0 {
		text += " for " + strings.Join(causes, ", ")
	}
	return text
}

func writeBudgets(w io.Writer, budgets []budgetStatus) error {
	if len(budgets) == 0 {
		return nil
	}
	rows := [][]string{{"BUDGET", "NODES", "SLOTS", "SERVING", "WAITING", "HELD BY"}}
	for _, s := range budgets {
		rows = append(rows, []string{s.name(), fmt.Sprint(s.Nodes), s.slots(), s.serving(), fmt.Sprint(len(s.Waiting)), someOf(s.users(holder.brief), ", ")})
	}
	fmt.Fprintln(w)
	return new(table).write(w, rows)
}
