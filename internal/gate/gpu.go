package gate

import "github.com/nodemark/nodemark/internal/facts"

// gpu passes when NVML finds the NVIDIA GPUs healthy. One that it does not list is a fault.
func gpu(in Input) Verdict {
	if in.GPUFault != "" {
		return Verdict{Why: in.GPUFault}
	}
	if in.Facts.GPUs.Unknown() {
		return unknown("the PCI bus", in.Facts.GPUs)
	}
	gpus, _ := in.Facts.GPUs.Get()
	if facts.CountForNVML(gpus) == 0 {
		return Verdict{}
	}
	if in.Facts.NVML.State() == facts.Off {
		return Verdict{Why: "NVML is switched off by NODEMARK_NVML_LIBRARY", Kind: Broken}
	}
	nvml, known := in.Facts.NVML.Get()
	if !known {
		return unknown("NVML", in.Facts.NVML)
	}
	for _, device := range nvml.Devices {
		if err := device.Doubt(); err != nil {
			return Verdict{Why: err.Error(), Kind: Unanswered}
		}
		if !device.Answered() {
			return unknown("NVML", device.Product)
		}
	}
	return Verdict{}
}
