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

// census follows every version of every Node through a rollout, in the order in which they were stored.
type census struct {
	slots int

	mu           sync.Mutex
	claimed, out map[string]bool
	// unended holds since when each node has been out, until its maintenance is ended.
	unended           map[string]time.Time
	mostOut, finished int
	// moved is when a node last went out or came back.
	moved time.Time
}

type tally struct{ claimed, mostOut, finished int }

func newCensus(slots int) *census {
	return &census{slots: slots, claimed: map[string]bool{}, out: map[string]bool{}, unended: map[string]time.Time{}}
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
	c.mostOut = max(c.mostOut, len(c.out))
	if len(c.out) > c.slots {
		return fmt.Errorf("%d nodes are out with %d slots: %v", len(c.out), c.slots, slices.Sorted(maps.Keys(c.out)))
	}
	return nil
}

func (c *census) tally() tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	return tally{len(c.claimed), c.mostOut, c.finished}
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
