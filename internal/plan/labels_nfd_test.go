package plan

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nodemark/nodemark/internal/facts"
)

const nfdPrefix = "feature.node.kubernetes.io/"

func nfdFlag(name string) facts.NFDSource {
	return facts.NFDSource{Labels: map[string]string{nfdPrefix + name: "true"}}
}

func TestNFDLabelsGoOnlyWhenTheirOwnSourceSaysSo(t *testing.T) {
	broken := errors.New("not mounted")
	for name, tc := range map[string]struct {
		compat string
		then   facts.Fact[facts.NFD]
		want   string
	}{
		"one source fails and another changes": {"nfd", facts.Of(facts.NFD{"kernel": {Err: broken}, "kernel-config": nfdFlag("c")}), "a c"},
		"one source finds a part":              {"nfd", facts.Of(facts.NFD{"kernel": {Labels: nfdFlag("c").Labels, Err: broken}, "kernel-config": {Labels: nfdFlag("b").Labels, Err: broken}}), "a b c"},
		"one source finds nothing":             {"nfd", facts.Of(facts.NFD{"kernel": nfdFlag("a"), "kernel-config": {}}), "a"},
		"after a restart none has answered":    {"nfd", facts.Fact[facts.NFD]{}, "a b"},
		"all hang":                             {"nfd", facts.Fail[facts.NFD](broken), "a b"},
		"switched off":                         {"", facts.Disabled[facts.NFD](), ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "COMPAT=nfd")
			w.facts.NFD = facts.Of(facts.NFD{"kernel": nfdFlag("a"), "kernel-config": nfdFlag("b")})
			w.step()

			w.configure("COMPAT=" + tc.compat)
			w.facts.NFD = tc.then
			w.step()
			var got []string
			for _, key := range slices.Sorted(maps.Keys(w.node.Labels)) {
				if name, ok := strings.CutPrefix(key, nfdPrefix); ok {
					got = append(got, name)
				}
			}
			if strings.Join(got, " ") != tc.want {
				t.Errorf("the Node has %v, want %s", got, tc.want)
			}
			w.wantQuiet()
		})
	}
}
