package host

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
)

const gib = 1 << 30

// Memory remembers the last measurement. It is not for concurrent use.
type Memory struct {
	total uint64
	size  facts.Fact[int]
}

// GiB is MemoryGiB, but measures again only when MemTotal has changed,
// as it does when memory goes online or offline.
func (m *Memory) GiB(root hostfs.Root) facts.Fact[int] {
	if total := memTotal(sysfs.NewFolder(root)); total == 0 || total != m.total || m.size.Unknown() {
		*m = Memory{total, MemoryGiB(root)}
	}
	return m.size
}

// MemoryGiB returns the installed memory of the CPUs, rounded up. The zones tell it
// exactly; blocks count holes too, and MemTotal lacks what the kernel keeps. Each stands
// in only where the one before is missing: for one that cannot be read, the value would change.
func MemoryGiB(root hostfs.Root) facts.Fact[int] {
	host := sysfs.NewFolder(root)
	nodes := host.Sys("devices/system/node")
	// A driver may bring a GPU's memory online as a NUMA node, long after the boot.
	cpuless := slices.DeleteFunc(nodes.Names(".", "node[0-9]*"), func(node string) bool {
		return !nodes.Has(node+"/cpulist") || nodes.Text(node+"/cpulist") != ""
	})
	size, err := presentBytes(root, cpuless)
	if !errors.Is(err, fs.ErrNotExist) {
		host.Fail(err)
	} else if size = onlineBytes(host, nodes, cpuless); size == 0 {
		size = memTotal(host)
	}
	return result("measure memory", int((size+gib-1)/gib), host.Err())
}

// presentBytes adds up the zones of all but the skipped nodes.
func presentBytes(root hostfs.Root, skipped []string) (uint64, error) {
	const file = "/proc/zoneinfo"
	f, err := root.Open(file) // it has a paragraph for each CPU in each zone, so it can have megabytes
	if err != nil {
		return 0, err
	}
	defer f.Close()

	var node string
	var pages uint64
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		switch key, value, _ := bytes.Cut(bytes.TrimSpace(lines.Bytes()), []byte(" ")); string(key) {
		case "Node": // Node 0, zone   Normal
			number, _, _ := bytes.Cut(value, []byte(","))
			node = "node" + string(number)
		case "present":
			n, err := strconv.ParseUint(string(bytes.TrimSpace(value)), 10, 40)
			if err != nil {
				return 0, sysfs.Malformed(file, "a number of present pages")
			}
			if !slices.Contains(skipped, node) {
				pages += n
			}
		}
	}
	if err := lines.Err(); err != nil {
		return 0, fmt.Errorf("read %s: %w", file, err)
	}
	if pages == 0 {
		return 0, sysfs.Malformed(file, "a zone with memory")
	}
	return pages * uint64(os.Getpagesize()), nil
}

// onlineBytes adds up the blocks of all but the skipped nodes. It returns zero if the kernel has none.
func onlineBytes(host, nodes sysfs.Folder, skipped []string) uint64 {
	const dir, pattern = "devices/system/memory", "memory[0-9]*"
	host.Fail(sysfs.CheckMounted(host.Root, "/sys/"+dir+"/block_size_bytes"))
	blocks := host.Sys(dir)
	if !blocks.Has("block_size_bytes") {
		return 0
	}
	var theirs []string
	for _, node := range skipped {
		theirs = append(theirs, nodes.Names(node, pattern)...)
	}
	blockSize := blocks.Hex("block_size_bytes", 40)
	var size uint64
	for _, block := range blocks.Names(".", pattern) {
		if slices.Contains(theirs, block) {
			continue
		}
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
