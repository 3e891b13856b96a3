package hostfs

import (
	"cmp"

	"golang.org/x/sys/unix"
)

// folder is the descriptor of a root. If that could not be opened, it is one that the kernel refuses.
type folder int

func openFolder(r Root) folder {
	fd, err := unix.Open(cmp.Or(string(r), "/"), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1
	}
	return folder(fd)
}

func (f folder) close() { _ = unix.Close(int(f)) }

// read has the kernel keep links inside the root. It returns 0 for any failure, such as a kernel without openat2.
func (f folder) read(name string, into []byte) int {
	const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Openat2(int(f), name, &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_IN_ROOT})
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	n, _ := unix.Pread(fd, into, 0) // which a pipe refuses
	return max(n, 0)
}
