package state

import (
	"strings"
	"unicode"
)

// OneLine makes text from outside fit to store and to show: short, and with nothing that a terminal would act on.
func OneLine(text string) string { return shorten(text, 400) }

func shorten(text string, limit int) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > limit {
		return string(line[:limit]) + "..."
	}
	return string(line)
}
