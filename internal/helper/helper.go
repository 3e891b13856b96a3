// Package helper makes the Unix socket on which a helper serves the agent.
package helper

// AgentGroup is the group that the agent's image runs as.
const AgentGroup = 65532
