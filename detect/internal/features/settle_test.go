package features

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
)

// folder reads "a: x=1 y=2; b:" as two files. A file that holds "!" cannot be read.
func folder(text string) facts.Fact[[]facts.FeatureFile] {
	if text == "" {
		return facts.None[[]facts.FeatureFile]()
	}
	var files []facts.FeatureFile
	for part := range strings.SplitSeq(text, "; ") {
		name, lines, _ := strings.Cut(part, ":")
		file := parse(name, []byte(strings.ReplaceAll(lines, " ", "\n")))
		if file.Name = name; lines == " !" {
			file.Features = facts.Fail[[]facts.Feature](errors.New("no access"))
		}
		files = append(files, file)
	}
	return facts.Of(files)
}

// spell undoes folder.
func spell(read facts.Fact[[]facts.FeatureFile]) string {
	var parts []string
	files, _ := read.Get()
	for _, file := range files {
		words := []string{file.Name + ":"}
		features, known := file.Features.Get()
		for _, f := range features {
			words = append(words, strings.TrimPrefix(f.Key, nfdDomain+"/")+"="+f.Value)
		}
		if !known {
			words = append(words, "!")
		}
		parts = append(parts, strings.Join(words, " "))
	}
	return strings.Join(parts, "; ")
}

func TestALabelGoesOnlyOnceItsFileHasSettled(t *testing.T) {
	type step struct {
		after      time.Duration
		read, want string
		again      time.Duration
	}
	const s = time.Second
	restless := []step{{0, "a: n=0 x=1", "a: n=0 x=1", 0}}
	restless = append(restless, slices.Repeat([]step{{s, "a: n=1", "a: n=1 x=1", 2 * s}, {s, "a: n=2", "a: n=2 x=1", 2 * s}}, 14)...)
	restless = append(restless, step{s, "a: n=1", "a: n=1 x=1", 2 * s}, step{s, "a:", "a: x=1 n=1", s}, step{s, "a:", "a: n=1", s})
	for name, steps := range map[string][]step{
		"rewritten line by line": {
			{0, "a: x=1 y=1 z=1", "a: x=1 y=1 z=1", 0},
			{s, "a:", "a: x=1 y=1 z=1", 2 * s},
			{s, "a: x=2 new=1", "a: x=2 new=1 y=1 z=1", 2 * s},
			{s, "a: x=2 new=1 y=1", "a: x=2 new=1 y=1 z=1", 2 * s},
			{s, "a: x=2 new=1 y=1", "a: x=2 new=1 y=1 z=1", s},
			{s, "a: x=2 new=1 y=1", "a: x=2 new=1 y=1", 0},
		},
		"over an earlier file": {{0, "a: x=1; b: x=2", "a: x=1; b: x=2", 0}, {s, "a: x=1; b:", "a: x=1; b: x=2", 2 * s}},
		"removed and put back": {{0, "a: x=1; b: y=1", "a: x=1; b: y=1", 0}, {s, "b: y=1", "a: x=1; b: y=1", 2 * s}, {s, "a: x=1; b: y=1", "a: x=1; b: y=1", 0}},
		"removed from above":   {{0, "a: x=1; b: x=2", "a: x=1; b: x=2", 0}, {s, "a: x=1", "a: x=1; b: x=2", 2 * s}, {2 * s, "a: x=1", "a: x=1", 0}},
		"with its folder":      {{0, "a: x=1", "a: x=1", 0}, {s, "", "a: x=1", 2 * s}, {2 * s, "", "", 0}},
		"renamed":              {{0, "a: x=1; sedQ2: x=2", "a: x=1; sedQ2: x=2", 0}, {0, "a: x=3", "a: x=3", 0}},
		"unreadable meanwhile": {{0, "a: x=1", "a: x=1", 0}, {s, "a: !", "a: !", 0}, {time.Hour, "a:", "a: x=1", 2 * s}},
		"never the same":       restless,
	} {
		settler := Settler{}
		now := time.Date(2027, 3, 4, 9, 0, 0, 0, time.UTC)
		for i, step := range steps {
			now = now.Add(step.after)
			if got, again := settler.Settle(folder(step.read), now); spell(got) != step.want || again != step.again {
				t.Errorf("%s, step %d: got %q for %s, want %q for %s", name, i, spell(got), again, step.want, step.again)
			}
		}
	}
}
