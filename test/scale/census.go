package main

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The public names, spelled out so that the check shares nothing with the agent.
const (
	requestKey = "nodemark.io/maintenance"
	stateKey   = "nodemark.io/maintenance-state"
)

// budget is a limit on some Nodes, and the most of them that were seen out at once.
type budget struct {
	name           string
	members        []string // sorted
	slots, mostOut int
}

func (b budget) covers(node string) bool {
	_, found := slices.BinarySearch(b.members, node)
	return found
}

// census follows every version of every Node through a rollout, in the order in which they were stored.
type census struct {
	mu           sync.Mutex
	budgets      []budget
	claimed, out map[string]bool
	// unended holds since when each node has been out, until its maintenance is ended.
	unended  map[string]time.Time
	finished int
	// moved is when a node last went out or came back.
	moved time.Time
}

type tally struct{ claimed, finished int }

func newCensus(budgets []budget) *census {
	return &census{budgets: budgets, claimed: map[string]bool{}, out: map[string]bool{}, unended: map[string]time.Time{}}
}

// see returns an error if this version puts too many nodes out.
func (c *census) see(node *corev1.Node) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := node.Labels[stateKey]
	if state != "" {
		c.claimed[node.Name] = true
	}
	_, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]
	switch out := excluded || state != "" && state != "pending"; {
	case out && !c.out[node.Name]:
		c.out[node.Name], c.unended[node.Name] = true, time.Now()
		c.moved = time.Now()
	case !out && c.out[node.Name]:
		delete(c.out, node.Name)
		c.finished, c.moved = c.finished+1, time.Now()
	}
	for i, b := range c.budgets {
		out := c.outIn(b)
		if c.budgets[i].mostOut = max(b.mostOut, len(out)); len(out) > b.slots {
			return fmt.Errorf("%d nodes are out with the %d slots of %s: %v", len(out), b.slots, b.name, out)
		}
	}
	return nil
}

func (c *census) outIn(b budget) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.out)), func(node string) bool { return !b.covers(node) })
}

// saturated reports whether each node that has claimed a slot is out, or in a budget that is full.
func (c *census) saturated() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	full := slices.DeleteFunc(slices.Clone(c.budgets), func(b budget) bool { return len(c.outIn(b)) < b.slots })
	for node := range c.claimed {
		if !c.out[node] && !slices.ContainsFunc(full, func(b budget) bool { return b.covers(node) }) {
			return false
		}
	}
	return true
}

func (c *census) usage() []budget {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.budgets)
}

func (c *census) tally() tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	return tally{len(c.claimed), c.finished}
}

func (c *census) stalled(limit time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.moved) > limit
}

// takeDue returns, once each, the nodes that have been out for hold.
func (c *census) takeDue(hold time.Duration) (due []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for node, since := range c.unended {
		if time.Since(since) >= hold {
			due = append(due, node)
			delete(c.unended, node)
		}
	}
	return due
}
