//go:build linux && cgo

package nvml

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/nodemark/nodemark/internal/facts"
)

// The text of a fault lands on the Node. It holds no counter, which would cause a write each time it grows.

// outageFault returns the fault of a GPU whose call ended with err, if that says it is out of action.
func outageFault(err error) string {
	switch {
	case returned(err, nvml.ERROR_GPU_IS_LOST):
		return "it has fallen off the bus"
	case returned(err, nvml.ERROR_RESET_REQUIRED):
		return "the driver asks for a reset"
	case returned(err, nvml.ERROR_INSUFFICIENT_POWER):
		return "a power cable is not properly attached"
	case returned(err, nvml.ERROR_IRQ_ISSUE):
		return "its interrupts do not work"
	case errors.Is(err, callError{openFunction, nvml.ERROR_UNKNOWN}):
		return "it does not respond" // many drivers say no more than this of a lost GPU
	default:
		return ""
	}
}

// healthQueries returns the steps that fill in d.Fault and d.Healthy. A fault
// counts as soon as it is found, whatever becomes of the other queries.
func (g gpu) healthQueries(d *facts.Device) []func() error {
	var queryErr error
	step := func(query func() facts.Fact[string]) func() error {
		return func() error {
			answer := query()
			fault, _ := answer.Get()
			d.AddFault(fault)
			queryErr = cmp.Or(queryErr, answer.Err())
			return answer.Err()
		}
	}
	remapFault := func() facts.Fact[string] {
		d.Remapping = g.remapping()
		return facts.Map(d.Remapping, facts.Remapping.Fault)
	}
	verdict := func() facts.Fact[bool] { return fact(d.Fault == "", queryErr) }
	return []func() error{step(g.eccFault), step(remapFault), step(g.recoveryFault), into(&d.Healthy, verdict)}
}

// eccFault reads the volatile count, since the aggregate one outlasts a reset.
func (g gpu) eccFault() facts.Fact[string] {
	return optional(call(g.lib, "nvmlDeviceGetTotalEccErrors", func() (string, nvml.Return) {
		count, code := g.handle.GetTotalEccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
		if count > 0 {
			return "it has uncorrected ECC errors", code
		}
		return "", code
	}))
}

func (g gpu) remapping() facts.Fact[facts.Remapping] {
	return optional(call(g.lib, "nvmlDeviceGetRemappedRows", func() (facts.Remapping, nvml.Return) {
		switch _, _, pending, failed, code := g.handle.GetRemappedRows(); {
		case failed:
			return facts.RemappingFailed, code
		case pending:
			return facts.RemappingPending, code
		default:
			return "", code
		}
	}))
}

func (g gpu) recoveryFault() facts.Fact[string] {
	action, err := call(g.lib, "nvmlDeviceGetFieldValues", func() (uint32, nvml.Return) {
		fields := []nvml.FieldValue{{FieldId: nvml.FI_DEV_GET_GPU_RECOVERY_ACTION}}
		code := g.handle.GetFieldValues(fields)
		return binary.NativeEndian.Uint32(fields[0].Value[:]), cmp.Or(code, nvml.Return(fields[0].NvmlReturn))
	})
	if returned(err, nvml.ERROR_INVALID_ARGUMENT) {
		return facts.None[string]() // a driver from before this field
	}
	return optional(recoveryText(nvml.DeviceGpuRecoveryAction(action)), err)
}

func recoveryText(action nvml.DeviceGpuRecoveryAction) string {
	const asks = "the driver asks for "
	switch action {
	case nvml.GPU_RECOVERY_ACTION_NONE:
		return ""
	case nvml.GPU_RECOVERY_ACTION_GPU_RESET:
		return asks + "a reset"
	case nvml.GPU_RECOVERY_ACTION_NODE_REBOOT, nvml.GPU_RECOVERY_ACTION_SYSTEM_REBOOT:
		return asks + "a reboot"
	case nvml.GPU_RECOVERY_ACTION_DRAIN_P2P:
		return asks + "its peer-to-peer traffic to be drained"
	case nvml.GPU_RECOVERY_ACTION_DRAIN_AND_RESET:
		return asks + "a drain and a reset"
	case nvml.GPU_RECOVERY_ACTION_RECOVER_IMEX_DOMAIN:
		return asks + "the IMEX domain to be recovered"
	case nvml.GPU_RECOVERY_ACTION_BUS_RESET:
		return asks + "a reset of its PCIe bus"
	default:
		return fmt.Sprintf(asks+"recovery action %d", action)
	}
}
