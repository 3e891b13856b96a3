package host

import (
	"fmt"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
)

const gib = 1 << 30

// Memory remembers the last count of the blocks. It is not for concurrent use.
type Memory struct {
	total uint64
	size  facts.Fact[int]
}

// GiB is MemoryGiB, but reads the blocks again only when MemTotal has changed,
// as it does with each one that goes online or offline.
func (m *Memory) GiB(root hostfs.Root) facts.Fact[int] {
	if total := memTotal(sysfs.NewFolder(root)); total == 0 || total != m.total || m.size.Unknown() {
		*m = Memory{total, MemoryGiB(root)}
	}
	return m.size
}

// MemoryGiB returns the installed memory, rounded up. MemTotal is less than
// that, so it stands in only where the kernel has no memory blocks: if it stood
// in for blocks that cannot be read, the value would change.
func MemoryGiB(root hostfs.Root) facts.Fact[int] {
	host := sysfs.NewFolder(root)
	const dir = "devices/system/memory"
	host.Fail(sysfs.CheckMounted(root, "/sys/"+dir+"/block_size_bytes"))
	size := onlineBytes(host.Sys(dir))
	if size == 0 {
		size = memTotal(host)
	}
	return result("measure memory", int((size+gib-1)/gib), host.Err())
}

func onlineBytes(blocks sysfs.Folder) uint64 {
	if !blocks.Has("block_size_bytes") {
		return 0
	}
	blockSize := blocks.Hex("block_size_bytes", 40)
	var size uint64
	for _, block := range blocks.Names(".", "memory[0-9]*") {
		state := blocks.Text(block + "/online")
		if state == "" {
			state = blocks.Required(block + "/state")
		}
		switch state {
		case "1", "online", "going-offline":
			size += blockSize
		case "0", "offline":
		default:
			blocks.Malformed(block, "the state of a memory block")
		}
	}
	return size
}

// memTotal returns zero if it cannot be read.
func memTotal(host sysfs.Folder) uint64 {
	const file = "/proc/meminfo"
	var kib uint64
	if _, err := fmt.Sscanf(sysfs.Fields(host.Required(file), ":")["MemTotal"], "%d kB", &kib); err != nil || kib == 0 {
		host.Malformed(file, "MemTotal")
		return 0
	}
	return kib << 10
}
