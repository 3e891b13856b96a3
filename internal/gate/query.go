package gate

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
)

const (
	quotes  = "\"'`"
	openers = "({["
	closers = ")}]"
)

// token is a string of a query, with its quotes, or else one byte. That is all the PromQL that a gate needs to know.
type token struct {
	text string
	// depth counts the brackets that are open after it.
	depth int
	// unclosed is set for a string that lacks its last quote, and pattern for one that is a regular expression.
	unclosed, pattern bool
}

func (t token) isString() bool { return strings.Contains(quotes, t.text[:1]) }

// tokens yields a query's tokens, each with its offset.
func tokens(query string) iter.Seq2[int, token] {
	type bracket struct {
		before string
		commas int
	}
	return func(yield func(int, token) bool) {
		open := []bracket{{}}
		for at := 0; at < len(query); {
			t, inner := token{text: query[at : at+1]}, &open[len(open)-1]
			switch {
			case t.isString():
				t.text, t.unclosed = leadingString(query[at:])
				// A regular expression follows =~ or !~, or is the fifth argument of label_replace.
				t.pattern = endsIn(query[:at], "~") || inner.commas == 4 && endsIn(inner.before, "label_replace")
			case t.text == ",":
				inner.commas++
			case strings.Contains(openers, t.text):
				open = append(open, bracket{before: query[:at]})
			case strings.Contains(closers, t.text) && len(open) > 1:
				open = open[:len(open)-1]
			}
			if t.depth = len(open) - 1; !yield(at, t) {
				return
			}
			at += len(t.text)
		}
	}
}

func endsIn(text, suffix string) bool { return strings.HasSuffix(strings.TrimSpace(text), suffix) }

// leadingString returns the string that text starts with. Between backquotes a backslash escapes nothing.
func leadingString(text string) (literal string, unclosed bool) {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == text[0]:
			return text[:i+1], false
		case text[i] == '\\' && text[0] != '`':
			i++
		}
	}
	return text, true
}

// queryLength returns how much of the rest of a list is the query that it starts with.
func queryLength(list string) int {
	for at, t := range tokens(list) {
		if t.text == "," && t.depth == 0 {
			return at
		}
	}
	return len(list)
}

// checkQuery refuses a query whose end could not be found in a list, or that has no place for a name. Prometheus judges the rest.
func checkQuery(query string) error {
	depth := 0
	for at, t := range tokens(query) {
		switch {
		case t.unclosed:
			return fmt.Errorf("the query lacks a closing %s", t.text[:1])
		case t.text == "#", t.text == "&":
			return fmt.Errorf("the query has a %s outside a string, but may have no comment, and options come before it", t.text)
		case depth == 0 && (t.text == "," || strings.Contains(closers, t.text)):
			return fmt.Errorf("the query has a stray %q", t.text)
		case strings.HasPrefix(query[at:], placeholder):
			return errors.New(`the query has {node} outside a string; write it as in up{node="{node}"}`)
		}
		depth = t.depth
	}
	if depth > 0 {
		return errors.New("the query lacks a closing bracket")
	}
	return nil
}

// fillQuery puts the Node's name into a query's strings, so that it matches itself and nothing else.
func fillQuery(query, node string) string {
	var filled strings.Builder
	for _, t := range tokens(query) {
		name, quote := node, t.text[:1]
		if t.pattern {
			name = regexp.QuoteMeta(name)
		}
		if quote != "`" { // which has no escapes, and is in no Node's name
			name = strings.ReplaceAll(strings.ReplaceAll(name, `\`, `\\`), quote, `\`+quote)
		}
		filled.WriteString(strings.ReplaceAll(t.text, placeholder, name))
	}
	return filled.String()
}
