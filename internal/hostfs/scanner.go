package hostfs

import "strings"

// Scanner is a Root for a walk over the one-word files of sysfs, of which there can be thousands.
type Scanner struct {
	Root
	folder folder
}

// Scanner returns a Scanner, which must be closed.
func (r Root) Scanner() Scanner { return Scanner{r, openFolder(r)} }

// Close ends the walk.
func (s Scanner) Close() { s.folder.close() }

// ReadWord is ReadString in a fifth of the system calls.
func (s Scanner) ReadWord(name string) (string, error) {
	var word [32]byte
	if n := s.folder.read(name, word[:]); 0 < n && n < len(word) {
		return strings.TrimSpace(string(word[:n])), nil
	}
	return s.ReadString(name) // the long way, which also says what is wrong
}
