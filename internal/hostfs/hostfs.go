// Package hostfs reads the host's files from where they are mounted. Links are
// followed as the host would follow them, so none leads into the container's
// own files.
package hostfs

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/nodemark/nodemark/internal/textfile"
)

// maxFileSize keeps a link to an endless file from using up the agent's memory.
const maxFileSize = 1 << 20

// Root is the folder that stands for the host's "/". The empty Root is "/".
// Its methods take paths as the host spells them, such as /proc/meminfo, and
// their errors name the path that was really tried.
type Root string

// Resolve returns the path at which this process finds name, with every link
// followed. The file need not exist.
func (r Root) Resolve(name string) (string, error) { return r.resolve(name, nil) }

// resolve looks at the files through vfs, or directly if that is nil.
func (r Root) resolve(name string, vfs securejoin.VFS) (string, error) {
	root, err := filepath.Abs(cmp.Or(string(r), "/"))
	if err != nil {
		return "", fmt.Errorf("find host root %s: %w", r, err)
	}
	return securejoin.SecureJoinVFS(root, name, vfs)
}

// Sub returns a Root confined to dir. It saves resolving dir again for each of
// many files below it.
func (r Root) Sub(dir string) (Root, error) {
	resolved, err := r.Resolve(dir)
	return Root(resolved), err
}

// Subs returns a Sub for one pass over many folders. It looks only once at
// those that their paths share, which for devices in sysfs is nearly all.
func (r Root) Subs() func(dir string) (Root, error) {
	seen := seenFolders{}
	return func(dir string) (Root, error) {
		resolved, err := r.resolve(dir, seen)
		return Root(resolved), err
	}
}

// seenFolders is a securejoin.VFS that remembers which paths are folders.
type seenFolders map[string]fs.FileInfo

func (seenFolders) Readlink(name string) (string, error) { return os.Readlink(name) }

func (s seenFolders) Lstat(name string) (fs.FileInfo, error) {
	if info, seen := s[name]; seen {
		return info, nil
	}
	info, err := os.Lstat(name)
	if err == nil && info.IsDir() {
		s[name] = info
	}
	return info, err
}

// Open opens a regular file for reading. It refuses pipes and devices, because
// opening one can block for good.
func (r Root) Open(name string) (*os.File, error) { return resolveAnd(r, name, textfile.Open) }

// ReadDir returns the entries of a folder, sorted by name.
func (r Root) ReadDir(name string) ([]fs.DirEntry, error) { return resolveAnd(r, name, os.ReadDir) }

// Stat describes a file, or the target of a link.
func (r Root) Stat(name string) (fs.FileInfo, error) { return resolveAnd(r, name, os.Stat) }

// ReadFile returns the content of a file of at most 1 MiB.
func (r Root) ReadFile(name string) ([]byte, error) {
	return resolveAnd(r, name, func(path string) ([]byte, error) { return textfile.Read(path, maxFileSize) })
}

// ReadString returns the content of a file without the white space around it.
func (r Root) ReadString(name string) (string, error) {
	data, err := r.ReadFile(name)
	return strings.TrimSpace(string(data)), err
}

// Readlink returns the target of a link as it is written.
func (r Root) Readlink(name string) (string, error) {
	dir, base := path.Split(name)
	if base == ".." {
		dir, base = name, ""
	}
	resolved, err := r.Resolve(dir)
	if err != nil {
		return "", err
	}
	return os.Readlink(filepath.Join(resolved, base))
}

func resolveAnd[T any](r Root, name string, use func(string) (T, error)) (T, error) {
	resolved, err := r.Resolve(name)
	if err != nil {
		var zero T
		return zero, err
	}
	return use(resolved)
}
