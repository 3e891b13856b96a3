//go:build linux

package nvml

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/nodemark/nodemark/internal/textfile"
)

// architecture is a kind of CPU for which there is an NVIDIA driver. All of them
// are 64-bit and little-endian.
type architecture struct {
	name    string // as in the names of library folders
	machine uint16 // as in an ELF header
}

func thisArchitecture() architecture {
	known := map[string]architecture{"amd64": {"x86_64", 62}, "arm64": {"aarch64", 183}, "ppc64le": {"powerpc64le", 21}}
	return cmp.Or(known[runtime.GOARCH], architecture{name: runtime.GOARCH})
}

// checkLoadable refuses a file that cannot be the driver's library for this CPU.
func checkLoadable(library string) error {
	f, err := textfile.Open(library)
	if err != nil {
		return err
	}
	defer f.Close()
	if filepath.Base(filepath.Dir(library)) == "stubs" {
		return fmt.Errorf("%s is the CUDA toolkit's stub", library)
	}
	// These few bytes are not worth the size of debug/elf.
	const elf64LittleEndian, machineOffset = "\x7fELF\x02\x01", 18
	var header [machineOffset + 2]byte
	_, err = io.ReadFull(f, header[:])
	if err != nil || string(header[:len(elf64LittleEndian)]) != elf64LittleEndian ||
		binary.LittleEndian.Uint16(header[machineOffset:]) != thisArchitecture().machine {
		return fmt.Errorf("%s is not a library for %s", library, runtime.GOARCH)
	}
	return nil
}

// checkTrusted refuses a library that some other user could have put there,
// judging by the file and its folders below top. The helper runs it as root,
// and on most hosts /home/kubernetes would be an ordinary user's home.
func checkTrusted(library, top string, uid int) error {
	for name := library; len(name) > len(top); name = filepath.Dir(name) {
		var stat syscall.Stat_t
		if err := syscall.Lstat(name, &stat); err != nil {
			return &os.PathError{Op: "lstat", Path: name, Err: err}
		}
		if stat.Uid != 0 && int(stat.Uid) != uid {
			return fmt.Errorf("%s is not trusted, as %s belongs to user %d and not to root", libraryName, name, stat.Uid)
		}
		if stat.Mode&syscall.S_IWOTH != 0 {
			return fmt.Errorf("%s is not trusted, as anyone may write to %s", libraryName, name)
		}
	}
	return nil
}
