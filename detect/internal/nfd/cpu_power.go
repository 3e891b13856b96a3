package nfd

import (
	"errors"
	"strconv"
	"syscall"

	"github.com/klauspost/cpuid/v2"
)

// cpuPower describes the power management of Intel's processors.
func cpuPower(m machine, l labels) {
	cpus := m.sys("devices/system/cpu")
	if cpus.text("cpuidle/current_driver") == "intel_idle" {
		cstate(m, l)
	}
	pstate(cpus, l)
	// With no BoostFreq the processor does not tell its frequencies, and Hz is a guess.
	l.flag("cpu-power.sst_bf.enabled", m.cpu.BoostFreq != 0 && speedSelect(m.cpu, cpus))
}

func cstate(m machine, l labels) {
	const file = "/sys/module/intel_idle/parameters/max_cstate"
	deepest, err := strconv.Atoi(m.required(file))
	if err != nil {
		m.malformed(file, "a number")
	}
	l.set("cpu-cstate.enabled", strconv.FormatBool(deepest > 0))
}

func pstate(cpus folder, l labels) {
	status := cpus.text("intel_pstate/status")
	if status == "" || status == "off" {
		return
	}
	l.set("cpu-pstate.status", status)
	if noTurbo := cpus.text("intel_pstate/no_turbo"); noTurbo != "" {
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
func commonGovernor(cpus folder) string {
	var common string
	for _, policy := range cpus.names("cpufreq", "policy*") {
		var err error
		governor := folder{cpus.root, &err}.text("cpufreq/" + policy + "/scaling_governor")
		switch {
		case err == nil && governor == common, offline(cpus, policy):
		case err == nil && common == "":
			common = governor
		default:
			cpus.fail(err)
			return ""
		}
	}
	return common
}

// speedSelect finds SST-BF, which gives some cores a base frequency above the nominal one.
func speedSelect(cpu cpuid.CPUInfo, cpus folder) bool {
	for _, policy := range cpus.names("cpufreq", "policy*") {
		var err error
		kHz := folder{cpus.root, &err}.number("cpufreq/" + policy + "/base_frequency")
		if err != nil && !offline(cpus, policy) {
			cpus.fail(err)
		}
		if int64(kHz/1000) > cpu.Hz/1_000_000 {
			return true
		}
	}
	return false
}

// offline reports whether all CPUs of a policy are offline. The kernel then
// refuses to read out any of its files.
func offline(cpus folder, policy string) bool {
	var err error
	affected := folder{cpus.root, &err}.text("cpufreq/" + policy + "/affected_cpus")
	return err == nil && affected == "" || errors.Is(err, syscall.EBUSY)
}
