package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxErrors keeps a mistake that is repeated in every rule from flooding the log.
const maxErrors = 100

// document reads a YAML file node by node, which keeps values as they were
// typed and knows their lines. It collects the errors.
type document struct {
	file  string
	errs  []lineError
	count int // of all errors, listed or not
}

type lineError struct {
	line int // zero if it is not known
	text string
}

// field is a value, with its aliases resolved, and its place in the file.
type field struct {
	*yaml.Node
	line   int
	parent *field
	key    string // in a map
	index  int    // in a list
}

func (f *field) child(value *yaml.Node, line int, key string, index int) field {
	return field{Node: cmp.Or(value.Alias, value), line: line, parent: f, key: key, index: index}
}

// path spells the place, such as rules[2].labels.tier.
func (f *field) path() string {
	switch {
	case f.parent == nil:
		return ""
	case f.parent.Kind == yaml.SequenceNode:
		return f.parent.path() + "[" + strconv.Itoa(f.index) + "]"
	}
	key := strconv.QuoteToASCII(fmt.Sprintf("%.100s", f.key))
	return strings.TrimPrefix(f.parent.path()+"."+key[1:len(key)-1], ".")
}

func (f *field) isNull() bool { return f.Kind == yaml.ScalarNode && f.Tag == "!!null" }

func (f *field) isBlank() bool { return f.isNull() && f.Value == "" }

func (f *field) describe() string {
	switch {
	case f.Kind == yaml.MappingNode:
		return "a map"
	case f.Kind == yaml.SequenceNode:
		return "a list"
	case f.isNull():
		return "empty"
	}
	return fmt.Sprintf("the text %.40q", f.Value)
}

func (d *document) errorf(f field, format string, args ...any) {
	if path := f.path(); path != "" {
		format, args = "%s: "+format, append([]any{path}, args...)
	}
	d.errorAt(f.line, format, args...)
}

func (d *document) errorAt(line int, format string, args ...any) {
	if d.count++; d.count <= maxErrors {
		text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "; ")
		d.errs = append(d.errs, lineError{line, fmt.Sprintf("%.600s", text)})
	}
}

func (d *document) check(f field, err error) {
	if err != nil {
		d.errorf(f, "%v", err)
	}
}

func (d *document) unknown(f field, names ...string) {
	d.errorf(f, "no such field; the nearest is %s", nearestName(f.key, names))
}

func (d *document) err() error {
	slices.SortStableFunc(d.errs, func(a, b lineError) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, f := range d.errs {
		place := d.file
		if f.line > 0 {
			place += ":" + strconv.Itoa(f.line)
		}
		errs = append(errs, fmt.Errorf("%s: %s", place, f.text))
	}
	if more := d.count - len(d.errs); more > 0 {
		errs = append(errs, fmt.Errorf("%s: and %d more errors", d.file, more))
	}
	return errors.Join(errs...)
}

// text returns a value as it was typed, whatever type YAML would give it.
func (d *document) text(f field) (string, bool) {
	switch {
	case f.Style&yaml.TaggedStyle != 0 && f.Tag != "!!str":
		d.errorf(f, "YAML reads %.80s as a tag; %s", f.Tag, quoteNegation)
	case f.Kind != yaml.ScalarNode || f.isNull():
		d.errorf(f, "must be text, but is %s", f.describe())
	default:
		return f.Value, true
	}
	return "", false
}

func (d *document) items(f field) []field {
	if f.Kind != yaml.SequenceNode {
		d.errorf(f, "must be a list, as in [a, b], but is %s", f.describe())
		return nil
	}
	items := make([]field, len(f.Content))
	for i, item := range f.Content {
		items[i] = f.child(item, item.Line, "", i)
	}
	return items
}

// entries returns those of a map. Its own win over those that << merges in, and of these the earlier.
func (d *document) entries(f field) []field {
	if f.Kind != yaml.MappingNode {
		d.errorf(f, "must be a map, as in {key: value}, but is %s", f.describe())
		return nil
	}
	entries := make([]field, 0, len(f.Content)/2)
	var merged []field
	lines := map[string]int{}
	for pair := range slices.Chunk(f.Content, 2) {
		key := cmp.Or(pair[0].Alias, pair[0])
		entry := f.child(pair[1], pair[0].Line, key.Value, 0)
		switch first, twice := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.errorf(f, "the key on line %d is not text; is it a template that was not filled in?", entry.line)
		case twice:
			d.errorf(entry, "the key is given twice, first on line %d", first)
		case key.Tag != "!!merge":
			entries = append(entries, entry)
		case entry.Kind == yaml.SequenceNode:
			merged = d.items(entry)
		default:
			merged = []field{entry}
		}
		lines[key.Value] = cmp.Or(lines[key.Value], entry.line)
	}
	for _, source := range merged {
		for _, entry := range d.entries(source) {
			if _, taken := lines[entry.key]; !taken {
				entry.parent, lines[entry.key] = &f, entry.line
				entries = append(entries, entry)
			}
		}
	}
	return entries
}
