package state

import (
	"regexp"
	"strconv"
	"strings"
)

// migrateGPUFault reads the field gpuFault, in which the first release kept a
// sentence for each fault. That wording is part of the stored format, whatever today's messages say.
func migrateGPUFault(text string) []Finding {
	gone := regexp.MustCompile(`^GPU (.*) is gone from the (PCI bus|driver's list) \(.*=(\d+)\)$`)
	unhealthy := regexp.MustCompile(`^GPU (?:at an unknown address|(.*?)) is unhealthy: (.*)$|^A GPU is unhealthy: `)
	var findings []Finding
	for sentence := range strings.SplitSeq(text, "; ") {
		f := Finding{Check: CheckGPU, Reason: Unhealthy, Detail: sentence}
		if match := gone.FindStringSubmatch(sentence); match != nil {
			f = Finding{Check: CheckGPU, Reason: GoneFromDriver, Subjects: split(match[1], ", ")}
			f.Remaining, _ = strconv.Atoi(match[3])
			if match[2] == "PCI bus" {
				f.Reason = GoneFromBus
			}
		} else if match := unhealthy.FindStringSubmatch(sentence); match != nil {
			f.Subjects, f.Detail = split(match[1], " or "), match[2]
		}
		findings = append(findings, f)
	}
	return findings
}

func split(list, separator string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(list, separator)
}
