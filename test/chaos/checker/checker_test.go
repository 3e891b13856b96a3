package checker

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheCheckerSharesNoCodeWithNodemark(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	ours := slices.DeleteFunc(strings.Fields(string(output)), func(path string) bool { return !strings.Contains(path, "nodemark") })
	if !slices.Equal(ours, []string{"github.com/nodemark/nodemark/test/chaos/checker"}) {
		t.Errorf("the checker is built from %v", ours)
	}
}

func TestEachStoryBreaksItsRuleAndNoOther(t *testing.T) {
	for _, c := range stories() {
		t.Run(c.name, func(t *testing.T) {
			s := newStory(c.machine)
			c.tell(s)
			var got []Rule
			for _, v := range s.Violations() {
				got = append(got, v.Rule)
			}
			if got = slices.Compact(got); fmt.Sprint(got) != fmt.Sprint([]Rule{c.want}) {
				t.Errorf("broken: %v, want %q", got, c.want)
			}
		})
	}
}

func TestEveryRuleHasATestThatBreaksIt(t *testing.T) {
	runTests, err := os.ReadFile("../rules_test.go")
	if err != nil {
		t.Fatal(err)
	}
	rules := declaredRules(t)
	if rules["OwnNodeOnly"] != OwnNodeOnly {
		t.Fatalf("the rules were read as %v", rules)
	}
	for name, rule := range rules {
		inStory := slices.ContainsFunc(stories(), func(c storyCase) bool { return c.want == rule })
		if !inStory && !strings.Contains(string(runTests), `", checker.`+name+", ") {
			t.Errorf("no test breaks the rule %s: add one to stories_test.go, or a row to the table in ../rules_test.go", rule)
		}
	}
}

// declaredRules reads the constants from the source, since a list of them could leave one out.
func declaredRules(t *testing.T) map[string]Rule {
	t.Helper()
	docs, err := exec.Command("go", "doc", "-all", "-u", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	rules := map[string]Rule{}
	for _, match := range regexp.MustCompile(`(\w+) +(?:Rule += |= Rule\()"(.+?)"`).FindAllStringSubmatch(string(docs), -1) {
		rules[match[1]] = Rule(match[2])
	}
	return rules
}

func TestANodeIsNotAtRestWhileDriftOrMaintenanceIsLeft(t *testing.T) {
	s := newStory(Machine{})
	for name := range s.objects {
		s.agent(name, func(n *corev1.Node) {
			n.Status.Conditions = append(n.Status.Conditions,
				corev1.NodeCondition{Type: "NodemarkReady", Status: corev1.ConditionTrue, Reason: "Ready"},
				corev1.NodeCondition{Type: "NodemarkMaintenance", Status: corev1.ConditionFalse, Reason: "InService"})
		})
	}
	s.rival("b", unlabel(zone))
	s.enter(RequestKey, "true", "c")
	if a, b, c := s.AtRest("a"), s.AtRest("b"), s.AtRest("c"); a != nil || b == nil || c == nil {
		t.Errorf("untouched: %v; drifted: %v; in maintenance: %v", a, b, c)
	}
}
