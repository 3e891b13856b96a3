package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rulesNamed(names ...string) []byte {
	data := []byte("rules:\n")
	for _, name := range names {
		data = fmt.Appendf(data, "- {name: %s, labels: {k: v}}\n", name)
	}
	return data
}

// follow returns a function that checks the next report: the rules' names, or a part of the error.
func follow(t *testing.T, path string) func(want string) {
	reports := make(chan facts.Fact[[]facts.Rule], 100)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		Follow(t.Context(), config.Config{RulesFile: path}, clock.RealClock{}, func(f facts.Fact[[]facts.Rule]) { reports <- f })
	})
	return func(want string) {
		t.Helper()
		select {
		case report := <-reports:
			got := []string{fmt.Sprint(report.State(), " ", report.Err())}
			rules, _ := report.Get()
			for _, rule := range rules {
				got = append(got, "rule "+rule.Name)
			}
			if !strings.Contains(strings.Join(got, ", "), want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		case <-time.After(time.Minute):
			t.Fatalf("no report came; want %q", want)
		}
	}
}

func TestWithoutAFileTheRulesAreOff(t *testing.T) { follow(t, "")("off") }

func TestAFileIsFollowedFromMissingToBrokenAndBack(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "rules.yaml")
	put := func(data []byte) {
		must(t, os.WriteFile(path+".new", data, 0o600))
		must(t, os.Rename(path+".new", path))
	}
	next := follow(t, path)
	next("no such file")
	put(rulesNamed("a"))
	next("rule a")
	put(nil)
	next("the file is empty")
	put(rulesNamed("b"))
	next("rule b")
	must(t, os.Remove(path))
	next("no such file")
}

func TestAConfigMapIsFollowedThroughItsSwaps(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	publish := func(name string) { // as the kubelet does
		old, _ := os.Readlink(filepath.Join(dir, "..data"))
		must(t, os.Mkdir(filepath.Join(dir, ".."+name), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, ".."+name, "rules.yaml"), rulesNamed(name), 0o600))
		must(t, os.Symlink(".."+name, filepath.Join(dir, "..data_tmp")))
		must(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
		if old != "" {
			must(t, os.RemoveAll(filepath.Join(dir, old)))
		}
	}
	must(t, os.Symlink("..data/rules.yaml", filepath.Join(dir, "rules.yaml")))
	publish("a")
	next := follow(t, filepath.Join(dir, "rules.yaml"))
	next("rule a")
	for _, name := range []string{"b", "c"} {
		publish(name)
		next("rule " + name)
	}
}

// editor is a clock that writes the next stage of a file during each wait.
type editor struct {
	clock.RealClock
	write func()
}

func (editor) Since(time.Time) time.Duration { return 0 }

func (e editor) NewTimer(time.Duration) clock.Timer {
	e.write()
	return e.RealClock.NewTimer(0)
}

func TestHalfAFileDoesNotCountWhileItIsBeingWritten(t *testing.T) {
	cfg := config.Config{RulesFile: filepath.Join(t.TempDir(), "rules.yaml")}
	stages := [][]byte{nil, rulesNamed("a"), rulesNamed("a", "b"), rulesNamed("a", "b", "c")}
	write := func() {
		if len(stages) > 0 {
			must(t, os.WriteFile(cfg.RulesFile, stages[0], 0o600))
			stages = stages[1:]
		}
	}
	got, _ := settled(t.Context(), cfg, editor{write: write})
	if rules, _ := got.rules(cfg).Get(); len(rules) != 3 {
		t.Errorf("got %q, %v", got.data, got.err)
	}
}
