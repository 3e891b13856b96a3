package gate

import (
	"errors"
	"path"
	"strings"
	"unicode"
)

// File passes when it exists on the host.
type File struct {
	Path string
}

func (File) target() {}

func parseFile(text string) (Gate, error) {
	name := argument(text)
	switch {
	case !path.IsAbs(name):
		return Gate{}, errors.New("the path must start with a slash")
	case strings.ContainsFunc(name, unicode.IsControl):
		return Gate{}, errors.New("the path has a control character")
	case path.Clean(name) == "/":
		return Gate{}, errors.New("it names no file")
	}
	return probed(text, File{path.Clean(name)}), nil
}
