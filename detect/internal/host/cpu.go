package host

import (
	"bufio"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
)

// CPU describes the processors. The count and the model come from different
// files and fail separately.
func CPU(root hostfs.Root) facts.Fact[facts.CPU] {
	count, countErr := onlineCPUs(root)
	fields, modelErr := FirstProcessor(root)
	model := result("read the CPU model", fields, modelErr)
	return facts.Of(facts.CPU{
		Count:  result("count CPUs", count, countErr),
		Vendor: facts.Then(model, vendor),
		Level:  facts.Then(model, level),
	})
}

// onlineCPUs counts a list such as 0-3,8,10-11. cpuset.Parse would allocate for each number of a range, however wide.
func onlineCPUs(root hostfs.Root) (int, error) {
	const file = "/sys/devices/system/cpu/online"
	list, err := root.ReadString(file)
	if err != nil {
		return 0, err
	}
	count := 0
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 20)
		last, lastErr := strconv.ParseUint(to, 10, 20)
		if firstErr != nil || lastErr != nil || last < first {
			return 0, sysfs.Malformed(file, "a list of CPUs")
		}
		count += int(last-first) + 1
	}
	return count, nil
}

// FirstProcessor returns the first paragraph of cpuinfo. On a large machine the
// rest is a megabyte of the same, which the kernel is slow to produce.
func FirstProcessor(root hostfs.Root) (map[string]string, error) {
	const file = "/proc/cpuinfo"
	f, err := root.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()

	fields := map[string]string{}
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		key, value, ok := strings.Cut(lines.Text(), ":")
		if ok {
			fields[strings.TrimSpace(key)] = strings.TrimSpace(value)
		} else if len(fields) > 0 {
			break
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("read %s: %w", file, err)
	}
	if len(fields) == 0 {
		return nil, sysfs.Malformed(file, "a processor")
	}
	return fields, nil
}

func vendor(cpu map[string]string) facts.Fact[string] {
	for _, key := range []string{"vendor_id", "CPU implementer"} { // x86 and s390x; arm64
		if id := cpu[key]; id != "" {
			return facts.Of(vendorName(id))
		}
	}
	return facts.None[string]()
}

func vendorName(id string) string {
	if name, ok := map[string]string{
		"GenuineIntel": "intel", "AuthenticAMD": "amd", "HygonGenuine": "hygon",
		"CentaurHauls": "centaur", "Shanghai": "zhaoxin", "IBM/S390": "ibm",

		"0x41": "arm", "0x42": "broadcom", "0x43": "cavium", "0x46": "fujitsu",
		"0x48": "hisilicon", "0x4e": "nvidia", "0x50": "apm", "0x51": "qualcomm",
		"0x53": "samsung", "0x56": "marvell", "0x61": "apple", "0x6d": "microsoft",
		"0x70": "phytium", "0xc0": "ampere",
	}[id]; ok {
		return name
	}
	return strings.ToLower(id)
}

// level applies the x86-64 psABI's levels to the kernel's names for the flags,
// in which SSE3 is pni and LZCNT is abm. Every 64-bit CPU has the first level.
func level(cpu map[string]string) facts.Fact[string] {
	flags := strings.Fields(cpu["flags"])
	lacks := func(flag string) bool { return !slices.Contains(flags, flag) }
	reached := facts.None[string]()
	for i, needs := range [][]string{
		{"lm"},
		{"cx16", "lahf_lm", "pni", "popcnt", "sse4_1", "sse4_2", "ssse3"},
		{"abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe", "xsave"},
		{"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"},
	} {
		if slices.ContainsFunc(needs, lacks) {
			break
		}
		reached = facts.Of(fmt.Sprintf("x86-64-v%d", i+1))
	}
	return reached
}
