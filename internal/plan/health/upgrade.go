package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/state"
)

// longPause is more than a driver upgrade takes, unless it waits for jobs to finish.
const longPause = 30 * time.Minute

// The labels in which NVIDIA's GPU operator tells how far it has come.
const (
	upgradeState = "nvidia.com/gpu-driver-upgrade-state"
	migState     = "nvidia.com/mig.config.state"
)

// pausingLabel returns a label, as key=value, that shows the GPU operator at work on the driver.
// It pauses its own users of the driver by rewriting their gpu.deploy labels.
// The states of an upgrade are those from the cordon until the new driver runs.
func pausingLabel(node *corev1.Node) string {
	if step := node.Labels[upgradeState]; slices.Contains([]string{
		"cordon-required", "wait-for-jobs-required", "pod-deletion-required", "drain-required",
		"node-maintenance-required", "post-maintenance-required", "pod-restart-required",
	}, step) {
		return upgradeState + "=" + step
	}
	// mig-parted does not restore every label that it has paused.
	migEnded := node.Labels[migState] == "success" || node.Labels[migState] == "failed"
	var pausing []string
	for key, value := range node.Labels {
		if strings.HasPrefix(key, "nvidia.com/gpu.deploy.") && strings.Contains(value, "paused-for-") && (!migEnded || value != "paused-for-mig-change") {
			pausing = append(pausing, key+"="+value)
		}
	}
	if pausing == nil {
		return ""
	}
	return slices.Min(pausing)
}

// pause stops the probes, since an open NVML blocks the unloading of the driver, and times how long that lasts.
func (out *Output) pause(in Input, label string) {
	out.Wants.NVML = facts.Paused
	switch in.Machine.NVML.State() {
	case facts.Absent, facts.Off: // there would be no probe anyway
	case facts.Pending:
		out.State.PausedSince = in.Earlier.PausedSince
	default:
		out.State.PausedSince = cmp.Or(in.Earlier.PausedSince, state.Timestamp(in.Now))
	}
	if since := out.State.PausedSince; !since.IsZero() {
		if out.Wake(in.Now, since.Add(longPause)); !in.Now.Before(since.Add(longPause)) {
			out.LongPause = label
		}
	}
}
