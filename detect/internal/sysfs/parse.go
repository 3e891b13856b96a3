package sysfs

import (
	"fmt"
	"strings"
)

// Fields returns the values of a file with a key, a separator and a value on each line.
// Lines without a value are left out.
func Fields(text, separator string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), separator); value != "" {
			fields[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return fields
}

// Malformed is the error for a file that does not hold what it should. It leaves
// the content out, as that may differ from one read to the next.
func Malformed(file, want string) error { return fmt.Errorf("%s does not hold %s", file, want) }
