package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nodemark/nodemark/test/internal/rig"
)

// rulesShape is a way to fill a rules file: a head, an item for each number, and a tail.
type rulesShape struct {
	name, head, item, tail string
	// refusal is the limit that the file is past, if it is.
	refusal string
}

func (r rulesShape) fill(size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size-200; i++ {
		text.WriteString(strings.ReplaceAll(r.item, "#", fmt.Sprint(i)))
	}
	return "rules:\n" + r.head + text.String() + r.tail
}

// largeRules measures rules files of a tenth of what a ConfigMap holds, of all of it, and of the limit.
func largeRules(ctx context.Context, l *lab) error {
	for _, shape := range []rulesShape{
		{name: "rules for pools", item: "- name: pool-#\n  selector: pool=p#\n  labels: {example.com/pool: p#}\n  taints: {example.com/pool: 'p#:NoSchedule'}\n"},
		{name: "the shortest rules", item: "- {name: r#, labels: {a: b}}\n"},
		{name: "one list of nodes", head: "- {name: a, labels: {a: b}, nodes: [", item: "n#,", tail: "]}\n"},
		{name: "one map of labels", head: "- name: a\n  labels:\n", item: "    example.com/label-#: present\n"},
		{name: "one-letter values", head: "- {name: a, labels: {a: b}, nodes: [", item: "a,", tail: "]}\n", refusal: "limit of"},
	} {
		for _, size := range []struct {
			kib    int
			atMost float64
		}{{102, peakTarget}, {1024, 80}, {2048, 160}} {
			if shape.refusal != "" && size.kib < 1024 {
				continue
			}
			what := fmt.Sprintf("%d KiB of %s", size.kib, shape.name)
			if err := l.measureRules(ctx, what, shape.fill(size.kib<<10), shape.refusal, size.atMost); err != nil {
				return fmt.Errorf("%s: %w", what, err)
			}
		}
	}
	return nil
}

// measureRules replaces the file three times. The old rules are in use while
// the new ones are read, so a change takes more memory than a start.
func (l *lab) measureRules(ctx context.Context, what, rules, refusal string, atMost float64) error {
	path := filepath.Join(l.dir, "rules.yaml")
	if err := replace(path, "rules: []"); err != nil {
		return err
	}
	s, err := l.running(ctx, l.nodemark, "NODEMARK_RULES_FILE="+path)
	if err != nil {
		return err
	}
	if refusal != "" {
		began := time.Now()
		if err := replace(path, rules); err != nil {
			return err
		}
		if _, err := s.agent.AwaitLog(ctx, refusal); err != nil {
			return err
		}
		return l.reportPeak(what, s, atMost, fmt.Sprintf("refused in %.1f s", time.Since(began).Seconds()))
	}
	var took time.Duration
	for _, version := range []string{"a", "b", "c"} {
		write := func() error { return replace(path, rules+"- {name: last, labels: {a-version: "+version+"}}\n") }
		if took, err = s.time(ctx, write, rig.HasLabel("a-version", version)); err != nil {
			return err
		}
	}
	return l.reportPeak(what, s, atMost, fmt.Sprintf("in force after %.1f s", took.Seconds()))
}

func replace(path, content string) error {
	return errors.Join(os.WriteFile(path+".new", []byte(content), 0o644), os.Rename(path+".new", path))
}
