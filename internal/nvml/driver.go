//go:build linux && cgo

package nvml

import (
	"fmt"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/nodemark/nodemark/internal/facts"
)

const (
	initFunction = "nvmlInit_v2"
	openFunction = "nvmlDeviceGetHandleByIndex_v2"
	// maxDevices is more than any machine has. A higher count is garbage.
	maxDevices = 256
)

// queryDriver asks the library for all that is still pending in the job. Any call may
// crash or hang, so it reports after each. report must not keep what it is given.
func queryDriver(lib nvml.Interface, j job, report func(facts.Fact[facts.NVML])) {
	if code := lib.Init(); code != nvml.SUCCESS {
		report(facts.Fail[facts.NVML](callError{initFunction, code}))
		return
	}
	defer shutdown(lib)

	// The count comes first, so that no report has a short list of devices.
	count, err := countDevices(lib)
	if err != nil {
		report(facts.Fail[facts.NVML](err))
		return
	}
	n := j.Known
	if n.Devices == nil || len(n.Devices) != count {
		n = facts.NVML{Devices: make([]facts.Device, count)}
	}
	progress := func() { report(facts.Of(n)) }
	progress()

	if n.Driver.State() == facts.Pending {
		n.Driver = facts.Then(fact(call(lib, "nvmlSystemGetDriverVersion", lib.SystemGetDriverVersion)), text("driver version"))
		progress()
	}
	if n.CUDA.State() == facts.Pending {
		n.CUDA = facts.Then(fact(call(lib, "nvmlSystemGetCudaDriverVersion", lib.SystemGetCudaDriverVersion)), cudaVersion)
		progress()
	}
	for index := range n.Devices {
		if d := &n.Devices[index]; d.Address.State() == facts.Pending {
			queryDevice(lib, j.HostRoot, index, d, progress)
		}
	}
}

// shutdown has no result: the process is about to end, which closes the driver too.
func shutdown(lib nvml.Interface) {
	if lib.Extensions().LookupSymbol("nvmlShutdown") == nil {
		_ = lib.Shutdown()
	}
}

func countDevices(lib nvml.Interface) (int, error) {
	// The first version of this function leaves out GPUs that may not be opened.
	count, err := call(lib, "nvmlDeviceGetCount_v2", lib.DeviceGetCount)
	if count < 0 || count > maxDevices {
		return 0, invalidValue("number of GPUs")
	}
	return count, err
}

// cudaVersion spells 12040 as 12.4.
func cudaVersion(v int) facts.Fact[string] {
	if v < 1000 {
		return facts.Fail[string](invalidValue("CUDA version"))
	}
	return facts.Of(fmt.Sprintf("%d.%d", v/1000, v%1000/10))
}

// text accepts any answer but a blank one.
func text(what string) func(string) facts.Fact[string] {
	return func(s string) facts.Fact[string] {
		if s = strings.TrimSpace(s); s == "" {
			return facts.Fail[string](invalidValue(what))
		}
		return facts.Of(s)
	}
}

func invalidValue(what string) error {
	return fmt.Errorf("NVML gave an impossible %s; %s", what, checkDriver)
}
