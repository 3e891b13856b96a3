package fswatch

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fsnotify/fsnotify"
)

// maxLinks is where Linux, too, gives up on a path.
const maxLinks = 40

// snapshot is the state of the paths at one time, with a watch on their folders. It
// watches each folder before it reads it, so every change is either seen or notified.
type snapshot struct {
	root    string
	watcher *fsnotify.Watcher // nil if none could be created
	// mustPoll is set if some folder could not be watched.
	mustPoll bool

	watched map[string]bool
	// listedDirs holds the folders in which a change of any entry counts.
	listedDirs map[string]bool
	// seen holds each element of each path, missing ones too.
	seen map[string]fileState
}

// fileState is what polling compares. A missing file has the zero value.
type fileState struct {
	mode           fs.FileMode
	size, modified int64
	target         string
}

func newSnapshot(root string, paths []string, newWatcher func() (*fsnotify.Watcher, error)) *snapshot {
	s := &snapshot{root: filepath.Clean(root), watched: map[string]bool{}, listedDirs: map[string]bool{}, seen: map[string]fileState{}}
	if watcher, err := newWatcher(); err == nil {
		s.watcher = watcher
	}
	for _, path := range paths {
		if end, isDir := s.walk(s.root, path); isDir {
			s.watchEntries(end)
		}
	}
	return s
}

func (s *snapshot) close() {
	if s.watcher != nil {
		_ = s.watcher.Close() // nothing was written, so nothing can be lost
	}
}

func (s *snapshot) concerns(name string) bool {
	_, onAPath := s.seen[name]
	return onAPath || name == s.root || s.listedDirs[filepath.Dir(name)]
}

// walk follows path from the folder at, as far as it exists.
func (s *snapshot) walk(at, path string) (end string, isDir bool) {
	for links := 0; path != ""; {
		var name string
		name, path, _ = strings.Cut(path, "/")
		if name == "" || name == "." || name == ".." {
			if at != s.root {
				at = filepath.Join(at, name)
			}
			continue
		}
		s.watch(at)
		next := filepath.Join(at, name)
		found := stateOf(next)
		s.seen[next] = found
		switch {
		case found.mode.IsDir():
			at = next
		case found.target == "" || links == maxLinks:
			return next, false
		default:
			links++
			path = found.target + "/" + path
			if filepath.IsAbs(found.target) {
				at = s.root
			}
		}
	}
	return at, true
}

// watchEntries adds the files of a folder, and the targets of its links.
func (s *snapshot) watchEntries(dir string) {
	s.watch(dir)
	s.listedDirs[dir] = true
	entries, err := os.ReadDir(dir)
	s.mustPoll = s.mustPoll || err != nil
	for _, entry := range entries {
		s.walk(dir, entry.Name())
	}
}

func (s *snapshot) watch(dir string) {
	if !s.watched[dir] && (s.watcher == nil || s.watcher.Add(dir) != nil) {
		s.mustPoll = true
	}
	s.watched[dir] = true
}

func stateOf(path string) fileState {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return fileState{}
	case info.IsDir(): // its time changes with files that are not ours
		return fileState{mode: info.Mode()}
	}
	target, _ := os.Readlink(path) // empty unless it is a link
	return fileState{info.Mode(), info.Size(), info.ModTime().UnixNano(), target}
}
