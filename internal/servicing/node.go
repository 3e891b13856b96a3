package servicing

import (
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// ScaleDownTaint is on a Node that the cluster autoscaler is removing.
const ScaleDownTaint = "ToBeDeletedByClusterAutoscaler"

// nodeDeletion leaves out karpenter.sh/disrupted, which comes before the replacement exists.
func nodeDeletion(in Input) facts.Notices {
	switch {
	case in.Node.DeletionTimestamp != nil:
		return present("the Node is being deleted")
	case marks.HasTaint(in.Node, ScaleDownTaint):
		return present("the cluster autoscaler is removing the node")
	}
	return absent()
}

func cordon(in Input) facts.Notices {
	if in.Node.Spec.Unschedulable && !in.OwnCordon {
		return present("someone else has cordoned the node")
	}
	return absent()
}
