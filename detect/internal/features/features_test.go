package features

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodemark/nodemark/internal/facts"
)

const sample = `# A comment
raid
example.com/rack=r12
  example.com/empty=
# +no-label
raw=only
# +no-feature
profile.node.kubernetes.io/tuned = 1.10

# +expiry-time=2030-01-31T12:00:00Z
vendor.feature.node.kubernetes.io/firmware=7
lease
`

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	expires := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	want := []facts.Feature{
		{Key: "feature.node.kubernetes.io/raid", Value: "true"},
		{Key: "example.com/rack", Value: "r12"},
		{Key: "example.com/empty"},
		{Key: "profile.node.kubernetes.io/tuned", Value: "1.10"},
		{Key: "vendor.feature.node.kubernetes.io/firmware", Value: "7", Expires: expires},
		{Key: "feature.node.kubernetes.io/lease", Value: "true", Expires: expires},
	}
	for name, text := range map[string]string{
		"plain":         sample,
		"mark and CRLF": "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":        "\xFE\xFF\x00" + strings.Join(strings.Split(sample, ""), "\x00"),
		"no space":      strings.ReplaceAll(sample, "# +", "#+"),
		"more space":    strings.ReplaceAll(sample, "# +", "#\t + "),
		"a drawing":     "# +------+\n#  + racks are below\n#+TITLE: racks\n" + sample,
		"document mark": "---\n" + strings.TrimSpace(sample),
	} {
		file := parse("f", []byte(text))
		got, _ := file.Features.Get()
		if diff := cmp.Diff(want, got); diff != "" || file.Errors != nil {
			t.Errorf("%s: %q (-want +got):\n%s", name, file.Errors, diff)
		}
	}
}

func badLines() map[string]string {
	return map[string]string{
		"nodemark.io/gpu.count=8":          "nodemark.io is reserved",
		"x.nodemark.io/a":                  "reserved",
		"kubernetes.io/hostname=a":         "reserved",
		"node-role.kubernetes.io/master":   "reserved",
		"notfeature.node.kubernetes.io/a":  "reserved",
		"node-restriction.kubernetes.io/a": "reserved",
		"x.k8s.io/a":                       "reserved",
		"rack: r12":                        "write key or key=value",
		"=v":                               "not a valid key",
		"a=b # why":                        "no quotes or comment",
		"# +expiry-time=tomorrow":          `"tomorrow" is ignored`,
		"# +nolabel":                       "not a directive",
		"#+expiry_time=2030-01-31":         "not a directive",
	}
}

func TestABadLineIsLeftOutAloneAndNamed(t *testing.T) {
	for line, want := range badLines() {
		file := parse("dir/f", []byte("before\n"+line+"\nafter\n"))
		got, _ := file.Features.Get()
		if len(got) != 2 || len(file.Errors) != 1 || !strings.HasPrefix(file.Errors[0], "dir/f:2: ") || !strings.Contains(file.Errors[0], want) {
			t.Errorf("%s: got %v and %q, want an error with %q", line, got, file.Errors, want)
		}
	}
	if errs := parse("f", []byte(strings.Repeat("?\n", 25))).Errors; len(errs) != maxErrors+1 || errs[maxErrors] != "f: and 15 more bad lines" {
		t.Errorf("got %q", errs)
	}
}

func TestDirectivesReachAsFarAsTheyShould(t *testing.T) {
	const expiry = "# +expiry-time=2001-01-01T00:00:00Z\n"
	past := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string][]facts.Feature{
		"x.io/rack=r1\nx.io/row=1\n# +no-label\nx.io/rack=r2":    {{Key: "x.io/row", Value: "1"}},
		"rack=r1\n# +no-label\nrack=r2\nrack=r3":                 {{Key: nfdDomain + "/rack", Value: "r3"}},
		"x.io/rack=r1\n" + expiry + "# +no-label\nx.io/rack=r2":  {{Key: "x.io/rack", Value: "r1", Starts: past}},
		expiry + "x.io/old=1\n# +expiry-time=soon\nx.io/fresh=1": {{Key: "x.io/old", Value: "1", Expires: past}, {Key: "x.io/fresh", Value: "1"}},
	} {
		got, _ := parse("f", []byte(text)).Features.Get()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func TestBackupsAreIgnoredAndNamesStayText(t *testing.T) {
	dir := t.TempDir()
	names := strings.Fields(`rack rack.conf rack.old-hall save.txt #rack# rack.~1~ rack.bak rack.BAK rack.bak2 rack.bak.2027-03-04 rack.old rack.orig rack.rej
		rack.bak.2026-12-29T12:00:00+01:00 rack.bak-Dec29 rack;5f3a2b1c rack.save.1 rack.swp rack.tmp rack.dpkg-old rack.dpkg-dist rack.ucf-new rack.apk-new rack.rpmnew rack.rpmsave rack.pacsave.1`)
	for _, name := range append(names, "z\x1b[2J\n\xff") {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("?"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	files, _ := Read(dir).Get()
	for _, file := range files {
		if got = append(got, file.Name); !strings.HasPrefix(file.Errors[0], filepath.Join(dir, file.Name)+":1: ") {
			t.Errorf("the error of %s is %q", file.Name, file.Errors[0])
		}
	}
	if diff := cmp.Diff([]string{"rack", "rack.conf", "rack.old-hall", "save.txt", `z\x1b[2J\n\xff`}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheEarliestExpiryIsNotNever(t *testing.T) {
	if got, _ := parse("f", []byte("# +expiry-time=0001-01-01T00:00:00Z\na")).Features.Get(); got[0].Expires.IsZero() {
		t.Error("the feature never expires")
	}
}

func TestAFileThatCannotBeReadFailsAlone(t *testing.T) {
	dir := t.TempDir()
	if got := Read(filepath.Join(dir, "missing")); got.State() != facts.Absent {
		t.Errorf("a missing folder is %s", got.State())
	}
	for name, text := range map[string]string{"a": "a", "a~": "a", ".hidden": "b", "binary": "\x7fELF\x00", "empty": "", "large": strings.Repeat("#", maxFileSize+1)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, target := range map[string]string{"link": ".hidden", "dangling": "nowhere", "folder": "."} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	files, _ := Read(dir).Get()
	for _, file := range files {
		got = append(got, file.Name+" "+string(file.Features.State()))
	}
	if diff := cmp.Diff([]string{"a known", "binary failed", "dangling failed", "empty known", "large failed", "link known"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := Read(filepath.Join(dir, "a")); got.State() != facts.Failed {
		t.Errorf("a file in the folder's place is %s", got.State())
	}
}

// checkParsed holds for any input: every label is valid, and none is nodemark's or the kubelet's.
// It returns the file as it was parsed.
func checkParsed(t *testing.T, data []byte) facts.FeatureFile {
	t.Helper()
	file := parse("f", data)
	features, _ := file.Features.Get()
	for _, f := range features {
		domain, _, qualified := strings.Cut(f.Key, "/")
		if !qualified || domain == "nodemark.io" || domain == "kubernetes.io" || len(content.IsLabelKey(f.Key))+len(content.IsLabelValue(f.Value)) > 0 {
			t.Fatalf("%q gives %+v", data, f)
		}
	}
	if len(file.Errors) > maxErrors+1 {
		t.Fatalf("%q gives %d errors", data, len(file.Errors))
	}
	return file
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	for line := range badLines() {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkParsed(t, data) })
}

func TestMutatedFilesGiveOnlyValidLabels(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "\n", "\r", " ", "=", "/", ".", "# +", "\nnodemark.io/", "\nkubernetes.io/", "\uFEFF", "\x00", "\xFF\xFE"}
	const runs = 3000
	var withLabels, withErrors int
	for range runs {
		text := sample
		for range 1 + random.IntN(4) {
			at := random.IntN(len(text))
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(6), len(text)):]
		}
		file := checkParsed(t, []byte(text))
		if features, _ := file.Features.Get(); len(features) > 0 {
			withLabels++
		}
		if len(file.Errors) > 0 {
			withErrors++
		}
	}
	if withLabels < runs/2 || withErrors < runs/10 {
		t.Errorf("of %d mutated files, %d give labels and %d have bad lines; the checks need both", runs, withLabels, withErrors)
	}
}

func TestOnlyTheFileThatPassesTheLimitOfLabelsIsRefused(t *testing.T) {
	dir := t.TempDir()
	for name, count := range map[string]int{"a": 6000, "b": 6000, "c": 4000} {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, "%s%d\n", name, i)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := Read(dir).Get()
	if len(files) != 3 || files[0].Features.Err() != nil || files[2].Features.Err() != nil || !strings.Contains(fmt.Sprint(files[1].Features.Err()), "limit of 10000") {
		t.Errorf("of %d files, the second has %v", len(files), files[1].Features.Err())
	}
}
