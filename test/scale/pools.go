package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

const (
	poolKey         = "example.com/pool"
	controlPlaneKey = "node-role.kubernetes.io/control-plane"
	// controlPlaneSize is how many of the first nodes are also the control plane, whose limit is 1 by default.
	controlPlaneSize = 3
	trainingPercent  = 10
)

func pools() []string { return []string{"web", "batch", "training"} }

// poolSlots is the limit of web and of batch. With training's, the pools allow more than the fleet does.
func poolSlots(slots int) int { return (slots*4 + 9) / 10 }

func poolRules(slots int) []byte {
	return fmt.Appendf(nil, `rules:
  - {name: web, selector: %[1]s=web, maintenance: {maxNodes: %[2]d}}
  - {name: batch, selector: %[1]s=batch, maintenance: {maxNodes: %[2]d}}
  - {name: training, selector: %[1]s=training, maintenance: {maxNodes: %[3]d%%}}
`, poolKey, poolSlots(slots), trainingPercent)
}

// fleetNode returns the i-th Node of a fleet. The pools take turns.
func fleetNode(i int) corev1.Node {
	name := fmt.Sprintf("worker-%05d.example.internal", i)
	node := usualNode(name)
	node.Name, node.Labels[poolKey] = name, pools()[i%len(pools())]
	if i < controlPlaneSize {
		node.Labels[controlPlaneKey] = ""
	}
	return node
}

// budgetsOf returns what the settings and poolRules allow a fleet of that size.
func budgetsOf(size, slots int) []budget {
	members := map[string][]string{}
	for i := range size {
		node := fleetNode(i)
		for _, name := range []string{"fleet", node.Labels[poolKey]} {
			members[name] = append(members[name], node.Name)
		}
	}
	return []budget{
		{name: "fleet", slots: slots, members: members["fleet"]},
		{name: "web", slots: poolSlots(slots), members: members["web"]},
		{name: "batch", slots: poolSlots(slots), members: members["batch"]},
		{name: "training", slots: (len(members["training"])*trainingPercent + 99) / 100, members: members["training"]},
		{name: "control plane", slots: 1, members: members["fleet"][:min(size, controlPlaneSize)]},
	}
}
