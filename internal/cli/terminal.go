package cli

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// terminal spells out the characters that a terminal would act on, other than line feeds and tabs.
// Main puts one on each output of the process, so no command has to think of it.
// It spells them as JSON does, so JSON means the same afterwards.
type terminal struct{ io.Writer }

func (t terminal) Write(data []byte) (int, error) {
	text := make([]byte, 0, len(data))
	for _, r := range string(data) {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			text = fmt.Appendf(text, `\u%04x`, r)
		} else {
			text = append(text, string(r)...)
		}
	}
	if _, err := t.Writer.Write(text); err != nil {
		return 0, err
	}
	return len(data), nil
}

// printable makes text from outside fit in one line or cell.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}

func printableAll(texts []string) (lines []string) {
	for _, text := range texts {
		lines = append(lines, printable(text))
	}
	return lines
}
