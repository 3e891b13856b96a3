package gate

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// nodeReady passes when the Node's Ready condition is True, and its network is not said to be missing.
func nodeReady(in Input) Verdict {
	if marks.Condition(in.Node, corev1.NodeReady).Status != corev1.ConditionTrue {
		return Verdict{Why: "the Node is not Ready"}
	}
	if marks.Condition(in.Node, corev1.NodeNetworkUnavailable).Status == corev1.ConditionTrue {
		return Verdict{Why: "the Node's condition NetworkUnavailable is True"}
	}
	return reportedInThisBoot(in)
}

// reportedInThisBoot passes unless the Node's status is left from before a
// reboot. After a quick one it still says Ready, until the kubelet reports again.
func reportedInThisBoot(in Input) Verdict {
	reported := in.Node.Status.NodeInfo.BootID
	if in.LastBoot == "" || reported == "" {
		return Verdict{}
	}
	if in.Facts.BootID.State() == facts.Pending {
		return unknown("the host", in.Facts.BootID)
	}
	if boot, known := in.Facts.BootID.Get(); known && boot != in.LastBoot && boot != reported {
		return Verdict{Why: "the kubelet has not reported since the reboot"}
	}
	return Verdict{}
}
