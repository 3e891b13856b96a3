package gate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
)

// resource passes when some of it is allocatable.
type resource corev1.ResourceName

func parseResource(text string) (Gate, error) {
	name := argument(text)
	if len(content.IsLabelKey(name)) > 0 {
		return Gate{}, fmt.Errorf("%q cannot be the name of a resource, such as nvidia.com/gpu", name)
	}
	return Gate{Check: resource(name).check}, nil
}

func (r resource) check(in Input) Verdict {
	// The kubelet keeps the key, at zero, while a device plugin is away.
	if amount := in.Node.Status.Allocatable[corev1.ResourceName(r)]; amount.Sign() <= 0 {
		return Verdict{Why: "none is allocatable"}
	}
	return reportedInThisBoot(in)
}
