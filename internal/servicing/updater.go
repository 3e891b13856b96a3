package servicing

import (
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
)

// updater is present while an OS updater is at work on the node, not while the node merely waits its turn.
func updater(in Input) facts.Notices {
	const flatcar = "flatcar-linux-update.v1.flatcar-linux.net/"
	a := in.Node.Annotations
	_, kured := a["weave.works/kured-reboot-in-progress"]
	_, kubernikus := a["kubernikus.cloud.sap/updateTimestamp"]
	switch {
	// kured annotates every node that needs a reboot, before it has the lock. Only its cordon shows whose turn it is.
	case kured && in.Node.Spec.Unschedulable && !in.OwnCordon:
		return present("kured is rebooting the node")
	case a[flatcar+"reboot-in-progress"] == "true", a[flatcar+"reboot-ok"] == "true" && a[flatcar+"reboot-needed"] == "true":
		return present("Flatcar's update operator is rebooting the node")
	// The MCO's state and configs also tell of changes that need no drain, or that it will never apply.
	// This holds from its request for a drain to its request for an uncordon, after the reboot.
	case strings.HasPrefix(a["machineconfiguration.openshift.io/desiredDrain"], "drain-"):
		return present("the Machine Config Operator is updating the node")
	case kubernikus:
		return present("Kubernikus is updating the node")
	}
	return absent()
}
