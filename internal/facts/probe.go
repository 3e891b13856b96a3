package facts

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Probe is the last result of a readiness gate that needs I/O.
type Probe struct {
	// Why says what a file, TCP, HTTP or PromQL gate waits for. It is empty if the gate is open.
	Why string
	// DaemonSet is what a daemonset gate has found. It is nil if there is no such DaemonSet.
	DaemonSet *DaemonSet
}

// DaemonSet is a DaemonSet as one node sees it.
type DaemonSet struct {
	// Template holds the fields of its pod template that decide where its pods run.
	Template corev1.PodSpec
	// Pods are its pods on this node, sorted by name.
	Pods []Pod
}

// Pod is the state of one pod, as the API server has it.
type Pod struct {
	Name               string
	Ready, Terminating bool
	// Started is when the oldest of its running containers started. It is set if the pod is Ready.
	Started time.Time
}
