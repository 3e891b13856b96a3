package hostfs_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodemark/nodemark/internal/hostfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRoot returns a root that holds etc/name, and the folder around it, which
// holds an etc/name too.
func newRoot(t *testing.T) (root hostfs.Root, outside string) {
	t.Helper()
	outside = t.TempDir()
	for dir, content := range map[string]string{"etc": "outside", "host/etc": " inside\n"} {
		must(t, os.MkdirAll(filepath.Join(outside, dir), 0o755))
		must(t, os.WriteFile(filepath.Join(outside, dir, "name"), []byte(content), 0o644))
	}
	return hostfs.Root(filepath.Join(outside, "host")), outside
}

func TestLinksResolveInsideTheRoot(t *testing.T) {
	for name, tc := range map[string]struct{ target, read string }{
		"relative":             {"etc/name", "/link"},
		"absolute":             {"/etc/name", "/link"},
		"climbing":             {"../etc/name", "/link"},
		"climbing far":         {"../../../../../../../../etc/name", "/link"},
		"absolute folder":      {"/etc", "/link/name"},
		"parent of the root":   {"..", "/link/etc/name"},
		"dots after a link":    {"/etc", "/link/../../etc/name"},
		"dots in a plain path": {"unused", "/../etc/name"},
	} {
		t.Run(name, func(t *testing.T) {
			root, _ := newRoot(t)
			must(t, os.Symlink(tc.target, filepath.Join(string(root), "link")))
			if got, err := root.ReadString(tc.read); got != "inside" || err != nil {
				t.Errorf("ReadString = %q, %v", got, err)
			}
			want := filepath.Join(string(root), "etc/name")
			if got, err := root.Resolve(tc.read); got != want || err != nil {
				t.Errorf("Resolve = %q, %v", got, err)
			}
			sub := root.Subs()
			for range 2 {
				if got, err := sub(tc.read); string(got) != want || err != nil {
					t.Errorf("Subs gives %q, %v", got, err)
				}
			}
		})
	}
}

func TestALinkToAFolderOutsideLeadsNowhere(t *testing.T) {
	root, outside := newRoot(t)
	must(t, os.Symlink(filepath.Join(outside, "etc"), filepath.Join(string(root), "link")))
	must(t, os.Symlink("name", filepath.Join(outside, "etc/alias")))

	_, readErr := root.ReadFile("/link/name")
	_, dirErr := root.ReadDir("/link")
	_, statErr := root.Stat("/link")
	_, linkErr := root.Readlink("/link/alias")
	for i, err := range []error{readErr, dirErr, statErr, linkErr} {
		if !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("method %d: got %v, want a missing file", i, err)
		}
	}
}

func TestReadlinkFollowsAllButTheLastLink(t *testing.T) {
	root, _ := newRoot(t)
	must(t, os.Symlink("/etc", filepath.Join(string(root), "link")))
	must(t, os.Symlink("../nowhere", filepath.Join(string(root), "etc/alias")))
	if got, err := root.Readlink("/link/alias"); got != "../nowhere" || err != nil {
		t.Errorf("Readlink = %q, %v", got, err)
	}
}

func TestSubIsARootOfItsOwn(t *testing.T) {
	root, _ := newRoot(t)
	sub, err := root.Sub("/etc")
	must(t, err)
	if got, err := sub.ReadString("/../name"); got != "inside" || err != nil {
		t.Errorf("ReadString = %q, %v", got, err)
	}
}

func TestTheRootMayBeRelativeOrEmpty(t *testing.T) {
	_, outside := newRoot(t)
	t.Chdir(filepath.Join(outside, "etc"))
	if got, err := hostfs.Root("../host/").ReadString("/etc/name"); got != "inside" || err != nil {
		t.Errorf("relative root: %q, %v", got, err)
	}
	if got, err := hostfs.Root("").ReadString(filepath.Join(outside, "etc/name")); got != "outside" || err != nil {
		t.Errorf("empty root: %q, %v", got, err)
	}
}

func TestBadFilesAreErrorsThatNameThePath(t *testing.T) {
	root, _ := newRoot(t)
	must(t, os.Symlink("/loop", filepath.Join(string(root), "loop")))
	must(t, os.WriteFile(filepath.Join(string(root), "huge"), make([]byte, 1<<20+1), 0o644))
	for _, name := range []string{"/loop", "/huge", "/etc"} {
		_, err := root.ReadFile(name)
		if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), string(root)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAFileIsReadWholeOrNotAtAll(t *testing.T) {
	root, _ := newRoot(t)
	for _, size := range []int{0, 1, 31, 32, 33, 5000} {
		want := strings.Repeat("x", size)
		must(t, os.WriteFile(filepath.Join(string(root), "word"), []byte(want), 0o644))
		if got, err := root.ReadString("/word"); got != want || err != nil {
			t.Errorf("of %d bytes, got %d: %v", size, len(got), err)
		}
	}
	if _, err := root.ReadString("/missing"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), string(root)) {
		t.Errorf("a missing file: %v", err)
	}
	if got, err := (root + "/missing").ReadString("/proc/sys/kernel/ostype"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing root gives %q, %v", got, err)
	}
}
