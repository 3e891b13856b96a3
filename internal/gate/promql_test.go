package gate

import (
	"slices"
	"strings"
	"testing"
)

const prometheus = "promql:http://prometheus:9090#query="

func TestTheNodesNameIsEscapedForItsPlaceInAQuery(t *testing.T) {
	for _, tc := range []struct{ query, node, want string }{
		{`up{node="{node}",a!='{node}:9100'}`, "a.b", `up{node="a.b",a!='a.b:9100'}`},
		{`up{a=~"{node}:.*",b !~ '{node}',c="{node}"}`, "a.b", `up{a=~"a\\.b:.*",b !~ 'a\\.b',c="a.b"}`},
		{"up{a=~`{node}\\d`,b=`{node}`}", "a.b", "up{a=~`a\\.b\\d`,b=`a.b`}"},
		{`up{a="\"=~",b="{node}"}`, "a.b", `up{a="\"=~",b="a.b"}`},
		{`label_replace(up{a="1",b="2"}, "a", "{node}", "b", "{node}")`, "a.b", `label_replace(up{a="1",b="2"}, "a", "a.b", "b", "a\\.b")`},
		{`label_join(up, "a", "b", "c", "{node}")`, "a.b", `label_join(up, "a", "b", "c", "a.b")`},
		{`up{a="{node}",b='{node}'}`, `"'\`, `up{a="\"'\\",b='"\'\\'}`},
		{`up{a="größe {node}"} % 2`, "n", `up{a="größe n"} % 2`},
	} {
		if got := mustParse(t, prometheus+tc.query).Target.(PromQL).For(tc.node).Query; got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.query, got, tc.want)
		}
	}
}

func TestTheNodesNameIsEscapedInAURL(t *testing.T) {
	const url = "https://{node}.example:1/{node}?a={node}"
	for node, want := range map[string]string{
		"a.b-c":  "https://a.b-c.example:1/a.b-c?a=a.b-c",
		"a/@ &#": "https://a%2F%40%20%26%23.example:1/a%2F%40%20%26%23?a=a%2F%40%20%26%23",
	} {
		if got := mustParse(t, url).Target.(HTTP).For(node).URL; got != want {
			t.Errorf("https: got %s, want %s", got, want)
		}
		if got := mustParse(t, "promql:"+url+"#query=up").Target.(PromQL).For(node).URL; got != want {
			t.Errorf("promql: got %s, want %s", got, want)
		}
	}
	if got := mustParse(t, "tcp://{node}:22/").Target.(TCP).For("a.b").Address; got != "a.b:22" {
		t.Errorf("tcp: got %s", got)
	}
}

func TestAQueryMaySpanLines(t *testing.T) {
	if got := mustParse(t, prometheus+"up\n\t== 0").Name; got != prometheus+"up  == 0" {
		t.Errorf("got the name %q", got)
	}
}

func TestAListIsCutAtEveryCommaThatIsNotAQuerys(t *testing.T) {
	for _, want := range [][]string{
		{""},
		{"gpu", " cloud", ""},
		{`file:/a(`, `file:/b"`, `http://h/?query=(#`, `gpu`},
		{"gpu", " PromQL:http://h#query=sum by (a, b) (up{c='1',d='2'}[1m:]) > 0", prometheus + "up", "file:/a)"},
		{prometheus + `up{a="}),\",",b='"',c=` + "`\\`}", "gpu"},
		{"promql:http://h/it's", "gpu"},
		{prometheus, "gpu"},
		{prometheus + "up{a='b',gpu"},
	} {
		if got := Split(strings.Join(want, ",")); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzAGateThatParsesSurvivesAList(f *testing.F) {
	f.Add(`sum by (a, b) (up{c=~"{node},\\"})`)
	f.Fuzz(func(t *testing.T, query string) {
		if g, err := Parse(prometheus + query); err == nil {
			want := []string{"gpu", g.Name, g.Name, "cloud"}
			if got := Split(strings.Join(want, ",")); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}
