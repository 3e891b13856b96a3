package host

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
)

const (
	memoryDir     = "/sys/devices/system/memory"
	blockSizeFile = memoryDir + "/block_size_bytes"
	gib           = 1 << 30
)

// Memory remembers the last count of the blocks. It is not for concurrent use.
type Memory struct {
	total uint64
	size  facts.Fact[int]
}

// GiB is MemoryGiB, but reads the blocks again only when MemTotal has changed,
// as it does with each one that goes online or offline.
func (m *Memory) GiB(root hostfs.Root) facts.Fact[int] {
	total, err := memTotal(root)
	if err != nil || total != m.total || m.size.Unknown() {
		*m = Memory{total, MemoryGiB(root)}
	}
	return m.size
}

// MemoryGiB returns the installed memory, rounded up. MemTotal is less than
// that, so it stands in only where the kernel has no memory blocks: if it stood
// in for blocks that cannot be read, the value would change.
func MemoryGiB(root hostfs.Root) facts.Fact[int] {
	const action = "measure memory"
	hasBlocks, err := sysfs.Has(root, blockSizeFile)
	if err != nil {
		return facts.Fail[int](fmt.Errorf("%s: %w", action, err))
	}
	var size uint64
	if hasBlocks {
		size, err = onlineBytes(root)
	}
	if err == nil && size == 0 {
		size, err = memTotal(root)
	}
	return result(action, int((size+gib-1)/gib), err)
}

func onlineBytes(root hostfs.Root) (uint64, error) {
	text, err := root.ReadString(blockSizeFile)
	if err != nil {
		return 0, err
	}
	blockSize, err := strconv.ParseUint(text, 16, 40)
	if err != nil {
		return 0, sysfs.Malformed(blockSizeFile, "a hexadecimal size")
	}
	blocks, err := root.Sub(memoryDir) // there can be tens of thousands
	if err != nil {
		return 0, err
	}
	entries, err := blocks.ReadDir("/")
	if err != nil {
		return 0, err
	}
	var size uint64
	for _, entry := range entries {
		if n, ok := strings.CutPrefix(entry.Name(), "memory"); !ok || strings.Trim(n, "0123456789") != "" {
			continue
		}
		online, err := isOnline(blocks, entry.Name())
		if err != nil {
			return 0, err
		}
		if online {
			size += blockSize
		}
	}
	return size, nil
}

// isOnline reads either of the two files in which the kernel tells.
func isOnline(blocks hostfs.Root, block string) (bool, error) {
	state, err := blocks.ReadString(block + "/online")
	if errors.Is(err, fs.ErrNotExist) {
		state, err = blocks.ReadString(block + "/state")
	}
	switch {
	case err != nil:
		return false, err
	case state == "1", state == "online", state == "going-offline":
		return true, nil
	case state == "0", state == "offline":
		return false, nil
	}
	return false, sysfs.Malformed(memoryDir+"/"+block, "the state of a memory block")
}

func memTotal(root hostfs.Root) (uint64, error) {
	const file = "/proc/meminfo"
	text, err := root.ReadString(file)
	if err != nil {
		return 0, err
	}
	var kib uint64
	if _, err := fmt.Sscanf(sysfs.Fields(text, ":")["MemTotal"], "%d kB", &kib); err != nil || kib == 0 {
		return 0, sysfs.Malformed(file, "MemTotal")
	}
	return kib << 10, nil
}
