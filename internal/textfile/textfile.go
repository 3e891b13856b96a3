// Package textfile reads small files within a limit, and decodes those that people write by hand.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotRegular is the error for a folder, pipe or device.
var ErrNotRegular = errors.New("not a regular file")

// Open opens a regular file for reading. Opening a pipe or a device can block for good.
func Open(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	// The flag is for a pipe that has taken the file's place since. It also saves os four system calls.
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Read returns the content of a regular file of at most limit bytes.
func Read(path string, limit int) ([]byte, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > limit:
		return nil, &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("the file is larger than the limit of %d KiB", limit>>10)}
	}
	return data, nil
}

// Decode turns UTF-8, or UTF-16 with a byte-order mark, into valid UTF-8 whose
// lines end in \n. Bytes of other encodings become U+FFFD, which does no harm in a comment.
func Decode(data []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	switch {
	case err != nil:
		return "", fmt.Errorf("decode the file: %w; save it as UTF-8", err)
	case strings.Contains(text, "\x00"):
		return "", errors.New("the file has NUL bytes, so it is not text, or is UTF-16 with no byte-order mark: save it as UTF-8")
	case strings.Contains(text, "\x1a"):
		return "", errors.New("the file has a Ctrl-Z (byte 0x1A), with which DOS tools end a file: remove it")
	case len(data)%2 == 1 && data[0] >= 0xFE: // only a byte-order mark of UTF-16 starts so
		return "", errors.New("the file ends in the middle of a UTF-16 character: save it again, as UTF-8")
	}
	// Files that were concatenated have a byte-order mark where each one starts.
	return strings.NewReplacer("\uFEFF", "", "\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(text, "\uFFFD")), nil
}
