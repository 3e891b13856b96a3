package nfd

import (
	"errors"
	"strconv"
	"syscall"

	"github.com/klauspost/cpuid/v2"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
)

// cpuPower describes the power management of Intel's processors.
func cpuPower(m machine, l labels) {
	cpus := m.Sys("devices/system/cpu")
	if cpus.Text("cpuidle/current_driver") == "intel_idle" {
		cstate(m, l)
	}
	pstate(cpus, l)
	// With no BoostFreq the processor does not tell its frequencies, and Hz is a guess.
	l.flag("cpu-power.sst_bf.enabled", m.cpu.BoostFreq != 0 && speedSelect(m.cpu, cpus))
}

func cstate(m machine, l labels) {
	const file = "/sys/module/intel_idle/parameters/max_cstate"
	deepest, err := strconv.Atoi(m.Required(file))
	if err != nil {
		m.Malformed(file, "a number")
	}
	l.set("cpu-cstate.enabled", strconv.FormatBool(deepest > 0))
}

func pstate(cpus sysfs.Folder, l labels) {
	status := cpus.Text("intel_pstate/status")
	if status == "" || status == "off" {
		return
	}
	l.set("cpu-pstate.status", status)
	if noTurbo := cpus.Text("intel_pstate/no_turbo"); noTurbo != "" {
		l.set("cpu-pstate.turbo", strconv.FormatBool(noTurbo == "0"))
	}
	if status != "active" {
		return
	}
	if governor := commonGovernor(cpus); governor != "" {
		l.set("cpu-pstate.scaling_governor", governor)
	}
}

// commonGovernor returns "" unless all online CPUs have the same governor.
func commonGovernor(cpus sysfs.Folder) string {
	var common string
	for _, name := range cpus.Names("cpufreq", "policy*") {
		policy := sysfs.NewFolder(cpus.Root)
		governor := policy.Text("cpufreq/" + name + "/scaling_governor")
		switch {
		case policy.Err() == nil && governor == common, offline(cpus, name):
		case policy.Err() == nil && common == "":
			common = governor
		default:
			cpus.Fail(policy.Err())
			return ""
		}
	}
	return common
}

// speedSelect finds SST-BF, which gives some cores a base frequency above the nominal one.
func speedSelect(cpu cpuid.CPUInfo, cpus sysfs.Folder) bool {
	for _, name := range cpus.Names("cpufreq", "policy*") {
		policy := sysfs.NewFolder(cpus.Root)
		kHz := policy.Number("cpufreq/" + name + "/base_frequency")
		if policy.Err() != nil && !offline(cpus, name) {
			cpus.Fail(policy.Err())
		}
		if int64(kHz/1000) > cpu.Hz/1_000_000 {
			return true
		}
	}
	return false
}

// offline reports whether all CPUs of a policy are offline. The kernel then
// refuses to read out any of its files.
func offline(cpus sysfs.Folder, name string) bool {
	policy := sysfs.NewFolder(cpus.Root)
	affected := policy.Text("cpufreq/" + name + "/affected_cpus")
	return policy.Err() == nil && affected == "" || errors.Is(policy.Err(), syscall.EBUSY)
}
