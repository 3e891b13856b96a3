package textfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryWayOfSavingGivesTheSameText(t *testing.T) {
	for name, data := range map[string]string{
		"plain":      "a\nb\n",
		"mark":       "\xEF\xBB\xBFa\nb\n",
		"joined":     "\xEF\xBB\xBFa\n\xEF\xBB\xBFb\n",
		"CRLF":       "a\r\nb\r\n",
		"CRLF twice": "a\r\r\nb\r\r\n",
		"CR":         "a\rb\r",
		"UTF-16LE":   "\xFF\xFEa\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE":   "\xFE\xFF\x00a\x00\n\x00b\x00\n",
	} {
		if got, err := Decode([]byte(data)); got != "a\nb\n" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestBytesOfAnotherEncodingAreReplaced(t *testing.T) {
	for _, data := range []string{"# gr\xF6\xDF", "# gr\uFFFD", "\xEF\xBB\xBF# gr\xF6\xDF"} {
		if got, err := Decode([]byte(data)); got != "# gr\uFFFD" || err != nil {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
}

func TestWhatIsNotTextIsNamed(t *testing.T) {
	for data, want := range map[string]string{
		"\xFF\xFEa\x00b":                "middle of a UTF-16 character",
		"\xFF\xFE\x00\x00a\x00\x00\x00": "NUL bytes",
		"a\x00\n\x00":                   "UTF-16 with no byte-order mark",
		"\x00a\x00\n":                   "UTF-16 with no byte-order mark",
		"a\nb\n\x1a":                    "Ctrl-Z",
		"ab\x00\x00":                    "NUL bytes",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestReadKeepsToItsLimitAndToRegularFiles(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	if err := os.WriteFile(path, make([]byte, 2048), 0o600); err != nil {
		t.Fatal(err)
	}
	if data, err := Read(path, 2048); len(data) != 2048 || err != nil {
		t.Errorf("at the limit: %d bytes, %v", len(data), err)
	}
	if _, err := Read(path, 1024); err == nil || !strings.Contains(err.Error(), "limit of 1 KiB") {
		t.Errorf("past the limit: %v", err)
	}
	if _, err := Read(dir, 1024); !errors.Is(err, ErrNotRegular) {
		t.Errorf("a folder: %v", err)
	}
}
