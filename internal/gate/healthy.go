package gate

import "github.com/nodemark/nodemark/internal/facts"

// healthy passes when the node has no fault, once the checks have had their first try.
func healthy(in Input) Verdict {
	if in.Fault == "" && (in.Facts.GPUs.State() == facts.Pending || in.Facts.NVML.State() == facts.Pending) {
		return untested()
	}
	return Verdict{Why: in.Fault}
}
