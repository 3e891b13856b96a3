//go:build linux

package nvml

import (
	"path"
	"strings"

	"github.com/nodemark/nodemark/internal/hostfs"
)

// linkerFolders returns the folders that the host's ld.so.conf names, in order.
// As with ldconfig, a file that cannot be read names none.
func linkerFolders(host hostfs.Root) []string {
	var folders []string
	seen := map[string]bool{} // files may include each other
	var read func(file string)
	read = func(file string) {
		resolved, err := host.Resolve(file)
		if err != nil || seen[resolved] {
			return
		}
		seen[resolved] = true
		text, _ := host.ReadString(file)
		for line := range strings.Lines(text) {
			line, _, _ = strings.Cut(line, "#")
			switch words := strings.Fields(line); {
			case len(words) == 0:
			case words[0] == "include":
				for _, pattern := range words[1:] {
					if !path.IsAbs(pattern) {
						pattern = path.Join(path.Dir(file), pattern)
					}
					for _, included := range glob(host, pattern) {
						read(included)
					}
				}
			case path.IsAbs(words[0]):
				folders = append(folders, strings.TrimSpace(line))
			}
		}
	}
	read("/etc/ld.so.conf")
	return folders
}

// glob returns the host's files that match a pattern with wildcards in its last element.
func glob(host hostfs.Root, pattern string) []string {
	dir, base := path.Split(pattern)
	entries, _ := host.ReadDir(dir)
	var files []string
	for _, entry := range entries {
		if match, _ := path.Match(base, entry.Name()); match {
			files = append(files, dir+entry.Name())
		}
	}
	return files
}
