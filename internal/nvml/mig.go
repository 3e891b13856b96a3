//go:build linux && cgo

package nvml

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/nodemark/nodemark/internal/facts"
)

// partitions lists the MIG devices. If one cannot be read the whole fact fails,
// since a short list would be believed.
func (g gpu) partitions() facts.Fact[[]facts.Partition] {
	all, err := g.listPartitions()
	if err != nil {
		return facts.Fail[[]facts.Partition](err)
	}
	return facts.Of(all)
}

func (g gpu) listPartitions() ([]facts.Partition, error) {
	slots, err := call(g.lib, "nvmlDeviceGetMaxMigDeviceCount", g.handle.GetMaxMigDeviceCount)
	if err != nil {
		return nil, err
	}
	if slots > maxDevices {
		return nil, invalidValue("number of MIG devices")
	}
	var all []facts.Partition
	for slot := range slots {
		mig, err := call(g.lib, "nvmlDeviceGetMigDeviceHandleByIndex", func() (nvml.Device, nvml.Return) {
			return g.handle.GetMigDeviceHandleByIndex(slot)
		})
		if returned(err, nvml.ERROR_NOT_FOUND) || returned(err, nvml.ERROR_INVALID_ARGUMENT) {
			continue
		}
		if err != nil {
			return nil, err
		}
		p, err := g.partition(mig)
		if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	return all, nil
}

func (g gpu) partition(mig nvml.Device) (facts.Partition, error) {
	a, err := call(g.lib, "nvmlDeviceGetAttributes_v2", mig.GetAttributes)
	if err != nil {
		return facts.Partition{}, err
	}
	memory, err := call(g.lib, "nvmlDeviceGetMemoryInfo", g.handle.GetMemoryInfo)
	if err != nil {
		return facts.Partition{}, err
	}
	if memory.Total == 0 {
		return facts.Partition{}, invalidValue("size of memory")
	}
	profile, err := g.instanceProfile(mig)
	if err != nil {
		return facts.Partition{}, err
	}
	return facts.Partition{
		Profile:         profileName(a, memory.Total) + profileSuffix(profile),
		MemoryMiB:       int(a.MemorySizeMB),
		Multiprocessors: int(a.MultiprocessorCount),
		GPUSlices:       int(a.GpuInstanceSliceCount),
		ComputeSlices:   int(a.ComputeInstanceSliceCount),
		CopyEngines:     int(a.SharedCopyEngineCount),
		Decoders:        int(a.SharedDecoderCount),
		Encoders:        int(a.SharedEncoderCount),
		JPEGEngines:     int(a.SharedJpegCount),
		OFAEngines:      int(a.SharedOfaCount),
	}, nil
}

// instanceProfile returns the GPU_INSTANCE_PROFILE of a MIG device. Its
// instance only has the profile's id, which differs between models.
func (g gpu) instanceProfile(mig nvml.Device) (int, error) {
	id, err := call(g.lib, "nvmlDeviceGetGpuInstanceId", mig.GetGpuInstanceId)
	if err != nil {
		return 0, err
	}
	instance, err := call(g.lib, "nvmlDeviceGetGpuInstanceById", func() (nvml.GpuInstance, nvml.Return) {
		return g.handle.GetGpuInstanceById(id)
	})
	if err != nil {
		return 0, err
	}
	info, err := call(g.lib, "nvmlGpuInstanceGetInfo", instance.GetInfo)
	if err != nil {
		return 0, err
	}
	for profile := range nvml.GPU_INSTANCE_PROFILE_COUNT {
		candidate, err := call(g.lib, "nvmlDeviceGetGpuInstanceProfileInfo", func() (nvml.GpuInstanceProfileInfo, nvml.Return) {
			return g.handle.GetGpuInstanceProfileInfo(profile)
		})
		switch {
		case returned(err, nvml.ERROR_NOT_SUPPORTED), returned(err, nvml.ERROR_INVALID_ARGUMENT):
		case err != nil:
			return 0, err
		case candidate.Id == info.ProfileId:
			return profile, nil
		}
	}
	return 0, invalidValue("MIG profile")
}

// profileName spells a profile as the device plugin's resource names do. Its
// size is the share of the GPU in whole eighths, of the GPU's size in whole GiB.
func profileName(a nvml.DeviceAttributes, gpuBytes uint64) string {
	ceil := func(x, y uint64) uint64 { return (x + y - 1) / y }
	eighths := ceil(8*a.MemorySizeMB<<20, gpuBytes)
	name := fmt.Sprintf("%dg.%dgb", a.GpuInstanceSliceCount, (eighths*ceil(gpuBytes, 1<<30)+4)/8)
	if a.ComputeInstanceSliceCount != a.GpuInstanceSliceCount {
		return fmt.Sprintf("%dc.%s", a.ComputeInstanceSliceCount, name)
	}
	return name
}

func profileSuffix(profile int) string {
	switch profile {
	case nvml.GPU_INSTANCE_PROFILE_1_SLICE_REV1, nvml.GPU_INSTANCE_PROFILE_2_SLICE_REV1:
		return "+me"
	case nvml.GPU_INSTANCE_PROFILE_1_SLICE_ALL_ME, nvml.GPU_INSTANCE_PROFILE_2_SLICE_ALL_ME:
		return "+me.all"
	case nvml.GPU_INSTANCE_PROFILE_1_SLICE_NO_ME, nvml.GPU_INSTANCE_PROFILE_2_SLICE_NO_ME:
		return "-me"
	case nvml.GPU_INSTANCE_PROFILE_1_SLICE_GFX, nvml.GPU_INSTANCE_PROFILE_2_SLICE_GFX,
		nvml.GPU_INSTANCE_PROFILE_3_SLICE_GFX, nvml.GPU_INSTANCE_PROFILE_4_SLICE_GFX:
		return "+gfx"
	default:
		return ""
	}
}
