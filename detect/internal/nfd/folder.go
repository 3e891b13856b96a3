package nfd

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/hostfs"
)

// folder reads the files below one folder of the host. A source fails as a whole,
// so reads return no error: the first is kept in err, and later reads find nothing.
//
// In sysfs a missing file or folder is no error: the kernel or the device has no such thing.
type folder struct {
	root hostfs.Root
	err  *error
}

// fail keeps err, if it is the first.
func (f folder) fail(err error) { *f.err = cmp.Or(*f.err, err) }

// optional reads what may be missing, and reports whether it is there.
func optional[T any](f folder, read func(string) (T, error), name string) (value T, found bool) {
	if *f.err != nil {
		return value, false
	}
	value, err := read(name)
	if !missing(err) {
		f.fail(err)
	}
	return value, err == nil
}

// text returns the content of a file, or "" if there is none.
func (f folder) text(name string) string {
	text, _ := optional(f, f.root.ReadString, name)
	return text
}

// required returns the content of a file that must exist.
func (f folder) required(name string) (text string) {
	if *f.err == nil {
		text, *f.err = f.root.ReadString(name)
	}
	return text
}

// number returns the content of a file, or zero if there is none.
func (f folder) number(name string) int {
	n, err := strconv.Atoi(cmp.Or(f.text(name), "0"))
	if err != nil {
		f.malformed(name, "a number")
	}
	return n
}

// id returns the first digits of a hexadecimal id, from a file that must exist.
func (f folder) id(name string, digits int) string {
	text := strings.TrimPrefix(f.required(name), "0x")
	if len(text) < digits || strings.Trim(text, "0123456789abcdef") != "" {
		f.malformed(name, "a hexadecimal id")
		return ""
	}
	return text[:digits]
}

func (f folder) has(name string) bool {
	_, found := optional(f, f.root.Stat, name)
	return found
}

// names returns the entries of dir that match a pattern, such as cpu[0-9]*.
func (f folder) names(dir, pattern string) []string {
	entries, _ := optional(f, f.root.ReadDir, dir)
	var names []string
	for _, entry := range entries {
		if match, _ := path.Match(pattern, entry.Name()); match {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (f folder) malformed(name, want string) {
	f.fail(sysfs.Malformed(path.Join(string(f.root), name), want))
}

// sys returns a folder below /sys. It is an error if the host's sysfs is not mounted.
func (m machine) sys(name string) folder {
	_, mountErr := sysfs.Has(m.root, "/sys/"+name)
	dir, err := m.root.Sub("/sys/" + name)
	m.fail(cmp.Or(mountErr, err))
	return folder{dir, m.err}
}

// eachDevice visits the devices that a folder below /sys links to. One that is
// unplugged meanwhile is no failure.
func (m machine) eachDevice(dir string, visit func(name string, device folder)) {
	list := m.sys(dir)
	for _, name := range list.names(".", "*") {
		device, err := m.root.Sub("/sys/" + dir + "/" + name)
		if err == nil {
			_, err = device.Stat(".") // a link into a part of /sys that is not mounted must not read as empty
		}
		if err == nil {
			visit(name, folder{device, &err})
		}
		if err == nil {
			continue
		}
		if _, linkErr := list.root.Readlink(name); !missing(linkErr) {
			m.fail(err)
		}
	}
}

func missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }
