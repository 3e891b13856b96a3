//go:build unix

package fswatch

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"
)

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func noWatcher() (*fsnotify.Watcher, error) { return nil, errors.New("too many open files") }

func TestEveryKindOfChangeIsNoticed(t *testing.T) {
	for name, tc := range map[string]struct {
		path, before, change string
		// read is where the new content shows, if not at path.
		read, want string
	}{
		"created":              {path: "f", change: "printf new >f", want: "new"},
		"written":              {path: "f", before: "echo old >f", change: "printf new >f", want: "new"},
		"replaced":             {path: "f", before: "echo old >f", change: "printf new >g; mv g f", want: "new"},
		"removed":              {path: "f", before: "echo old >f", change: "rm f"},
		"folders appear":       {path: "a/b/f", change: "mkdir a; mkdir a/b; printf new >a/b/f", want: "new"},
		"a folder is replaced": {path: "a/b/f", before: "mkdir -p a/b; echo old >a/b/f", change: "mv a z; mkdir -p a/b; printf new >a/b/f", want: "new"},
		"a file in a folder":   {path: "a", before: "mkdir a", change: "printf new >a/f", read: "a/f", want: "new"},
		"a link in a folder":   {path: "a", before: "mkdir a b; ln -s ../b/f a/f", change: "printf new >b/f", read: "a/f", want: "new"},
		"a loop is mended":     {path: "f", before: "ln -s f f", change: "printf new >g; mv g f", want: "new"},
		"absolute links":       {path: "var/run/f", before: "mkdir var run; ln -s /x var/run; ln -s /../run x", change: "printf new >run/f", read: "run/f", want: "new"},
		"a ConfigMap": {
			path: "f", before: "mkdir 1 2; echo old >1/f; printf new >2/f; ln -s 1 ..data; ln -s ..data/f f",
			change: "ln -sfn 2 ..data", want: "new",
		},
	} {
		for how, newWatcher := range map[string]func() (*fsnotify.Watcher, error){"notified": fsnotify.NewWatcher, "polled": noWatcher} {
			t.Run(name+", "+how, func(t *testing.T) {
				t.Parallel()
				root := t.TempDir()
				shell(t, root, tc.before)
				contents := make(chan string)
				var wg sync.WaitGroup
				t.Cleanup(wg.Wait)
				wg.Go(func() {
					watch(t.Context(), func() *snapshot { return newSnapshot(root, []string{tc.path}, newWatcher) }, func() {
						data, _ := os.ReadFile(filepath.Join(root, cmp.Or(tc.read, tc.path)))
						select {
						case contents <- string(data):
						case <-t.Context().Done():
						}
					})
				})
				<-contents
				shell(t, root, tc.change)
				for timeout := time.After(time.Minute); ; {
					select {
					case got := <-contents:
						if got == tc.want {
							return
						}
					case <-timeout:
						t.Fatal("the change was not reported")
					}
				}
			})
		}
	}
}

func TestOnlyThePathsCountAndMissingOnesNeedNoPolling(t *testing.T) {
	root := t.TempDir()
	shell(t, root, "mkdir run")
	s := newSnapshot(root, []string{"/run/a/b"}, fsnotify.NewWatcher)
	defer s.close()
	if s.mustPoll || !s.concerns(root+"/run/a") || s.concerns(root+"/run/other") {
		t.Errorf("got %+v", s)
	}
}

func TestPollingReportsNothingWhileNothingChanges(t *testing.T) {
	root := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		go watch(t.Context(), func() *snapshot { return newSnapshot(root, []string{"f"}, noWatcher) }, func() { calls.Add(1) })
		time.Sleep(time.Minute)
		if n := calls.Load(); n != 1 {
			t.Errorf("%d calls", n)
		}
	})
}
