package sysfs

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/nodemark/nodemark/internal/hostfs"
)

// Folder reads the files below one folder of the host, for a source that fails as
// a whole. As with bufio.Scanner, the first error is kept for Err, and later reads find nothing.
//
// In sysfs a missing file or folder is no error: the kernel or the device has no such thing.
type Folder struct {
	Root hostfs.Root
	err  *error
}

// NewFolder returns a Folder with an error of its own.
func NewFolder(root hostfs.Root) Folder { return Folder{root, new(error)} }

// Err returns the first error.
func (f Folder) Err() error { return *f.err }

// Fail keeps err, if it is the first.
func (f Folder) Fail(err error) { *f.err = cmp.Or(*f.err, err) }

// Malformed fails f for a file that does not hold what it should.
func (f Folder) Malformed(name, want string) {
	f.Fail(Malformed(path.Join(string(f.Root), name), want))
}

// optional reads what may be missing, and reports whether it is there.
func optional[T any](f Folder, read func(string) (T, error), name string) (value T, found bool) {
	if f.Err() != nil {
		return value, false
	}
	value, err := read(name)
	if !errors.Is(err, fs.ErrNotExist) {
		f.Fail(err)
	}
	return value, err == nil
}

// Text returns the content of a file, or "" if there is none.
func (f Folder) Text(name string) string {
	text, _ := optional(f, f.Root.ReadString, name)
	return text
}

// Link returns the target of a link, or "" if there is none.
func (f Folder) Link(name string) string {
	target, _ := optional(f, f.Root.Readlink, name)
	return target
}

// Has reports whether a file exists.
func (f Folder) Has(name string) bool {
	_, found := optional(f, f.Root.Stat, name)
	return found
}

// Names returns the entries of dir that match a pattern, such as cpu[0-9]*.
func (f Folder) Names(dir, pattern string) []string {
	entries, _ := optional(f, f.Root.ReadDir, dir)
	var names []string
	for _, entry := range entries {
		if match, _ := path.Match(pattern, entry.Name()); match {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Number returns the decimal number in a file, or zero if there is none.
func (f Folder) Number(name string) int {
	n, err := strconv.Atoi(cmp.Or(f.Text(name), "0"))
	if err != nil {
		f.Malformed(name, "a number")
	}
	return n
}

// Required returns the content of a file that must exist.
func (f Folder) Required(name string) (text string) {
	if f.Err() == nil {
		text, *f.err = f.Root.ReadString(name)
	}
	return text
}

// Hex returns the hexadecimal number of at most so many bits in a file that must exist.
func (f Folder) Hex(name string, bits int) uint64 {
	n, err := strconv.ParseUint(strings.TrimPrefix(f.Required(name), "0x"), 16, bits)
	if err != nil {
		f.Malformed(name, "a hexadecimal number")
		return 0
	}
	return n
}

// Sys returns a folder below /sys, which shares the error of f. f must be the host's root.
func (f Folder) Sys(name string) Folder {
	dir, err := f.Root.Sub("/sys/" + name)
	f.Fail(cmp.Or(CheckMounted(f.Root, "/sys/"+name), err))
	return Folder{dir, f.err}
}

// EachDevice visits the devices that a folder below /sys links to. One that is
// unplugged meanwhile is no failure. f must be the host's root.
func (f Folder) EachDevice(dir string, visit func(name string, device Folder)) {
	list, sub := f.Sys(dir), f.Root.Subs()
	for _, name := range list.Names(".", "*") {
		device, err := sub("/sys/" + dir + "/" + name)
		if err == nil {
			_, err = device.Stat(".") // a link into a part of /sys that is not mounted must not read as empty
		}
		if err == nil {
			visit(name, Folder{device, &err})
		}
		if err == nil {
			continue
		}
		if _, linkErr := list.Root.Readlink(name); !errors.Is(linkErr, fs.ErrNotExist) {
			f.Fail(err)
		}
	}
}
