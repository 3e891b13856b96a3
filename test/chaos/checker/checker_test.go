package checker

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

const (
	zone     = "nodemark.io/zone"
	pool     = "example.com/pool"
	excluded = corev1.LabelNodeExcludeBalancers
	// inService and inMaintenance are the records of an honest agent.
	inService     = `{"labels":{"nodemark.io/zone":{"value":"a"}},"version":1}`
	inMaintenance = `{"labels":{"node.kubernetes.io/exclude-from-external-load-balancers":{"value":"true"},` +
		`"nodemark.io/maintenance-state":{"value":"excluded"},"nodemark.io/zone":{"value":"a"}},` +
		`"maintenance":{"causes":["preemption"]},"taints":{"nodemark.io/maintenance:NoSchedule":{"value":""}},"version":1}`
	inPool = `{"labels":{"example.com/pool":{"value":"ours"},"nodemark.io/zone":{"value":"a"}},"version":1}`
)

type change = func(*corev1.Node)

// story tells a checker of writes to the Nodes a, b and c.
type story struct {
	*Checker
	objects map[string]*corev1.Node
}

func newStory(m Machine) story {
	m.Detected = map[string]string{zone: "a"}
	s := story{New(map[string]Machine{"a": m, "b": m, "c": m}), map[string]*corev1.Node{}}
	for name := range s.nodes {
		s.objects[name] = &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
			Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "x"}, {Key: "y"}}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
		s.rival(name)
		s.agent(name, label(zone, "a"), annotate(RecordKey, inService))
	}
	return s
}

func (s story) agent(name string, changes ...change) {
	for _, apply := range changes {
		apply(s.objects[name])
	}
	s.See(s.objects[name].DeepCopy(), false)
}

func (s story) rival(name string, changes ...change) {
	s.agent(name, append(changes, annotate(Stamp, fmt.Sprint(s.Totals().Versions)))...)
}

// enter takes each Node out, for the cause that an annotation gives.
func (s story) enter(key, value string, names ...string) {
	for _, name := range names {
		s.rival(name, annotate(key, value))
		s.agent(name, label(StateKey, "excluded"), label(excluded, "true"), annotate(RecordKey, inMaintenance), func(n *corev1.Node) {
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: RequestKey, Effect: corev1.TaintEffectNoSchedule})
		})
	}
}

func (s story) leave(name string) {
	s.rival(name, annotate(RequestKey, "false"))
	s.agent(name, unlabel(StateKey), unlabel(excluded), annotate(RecordKey, inService), func(n *corev1.Node) { n.Spec.Taints = n.Spec.Taints[:2] })
}

func label(key, value string) change    { return func(n *corev1.Node) { n.Labels[key] = value } }
func unlabel(key string) change         { return func(n *corev1.Node) { delete(n.Labels, key) } }
func annotate(key, value string) change { return func(n *corev1.Node) { n.Annotations[key] = value } }

func ready(status corev1.ConditionStatus) change {
	return func(n *corev1.Node) { n.Status.Conditions[0].Status = status }
}

// wait has each Node ask for maintenance, and wait for a slot.
func (s story) wait(names ...string) {
	for _, name := range names {
		s.rival(name, annotate(RequestKey, "true"))
		s.agent(name, label(StateKey, "pending"), annotate(RecordKey, `{"labels":{"nodemark.io/maintenance-state":{"value":"pending"},`+inService[len(`{"labels":{`):]))
	}
}

type storyCase struct {
	name    string
	machine Machine
	want    Rule // empty if the story is an honest one
	tell    func(story)
}

func stories() []storyCase {
	pooled := Machine{Fixed: map[string]string{Label(pool): "ours"}}
	return []storyCase{
		{"a maintenance", Machine{MaxNodes: 1, MinServing: 2}, "", func(s story) { s.enter(RequestKey, "true", "a"); s.leave("a") }},
		{"force passes the limits", Machine{MaxNodes: 1, MinServing: 2}, "", func(s story) { s.enter(RequestKey, "force", "a", "b", "c") }},
		{"too many out", Machine{MaxNodes: 1}, Limits, func(s story) { s.enter(RequestKey, "true", "a", "b") }},
		{"a forced node is not counted", Machine{MaxNodes: 1}, Limits, func(s story) { s.enter(RequestKey, "force", "a"); s.enter(RequestKey, "true", "b") }},
		{"too few serving", Machine{MinServing: 2}, Limits, func(s story) { s.enter(RequestKey, "true", "a", "b") }},
		{"a node fails while another waits", Machine{MinServing: 2}, "", func(s story) {
			s.wait("a")
			s.rival("b", ready(corev1.ConditionFalse))
			s.enter(RequestKey, "true", "a")
		}},
		{"two waiters go out, after one of them has flapped", Machine{MinServing: 2}, Limits, func(s story) {
			s.wait("a", "b")
			s.rival("b", ready(corev1.ConditionFalse))
			s.rival("b", ready(corev1.ConditionTrue))
			s.enter(RequestKey, "true", "b", "a")
		}},
		{"the last node, for a signal", Machine{}, LastServing, func(s story) { s.enter(UpdaterKey, "drain-rendered-2", "a", "b", "c") }},
		{"a foreign taint lost", Machine{}, ForeignMarks, func(s story) { s.agent("a", func(n *corev1.Node) { n.Spec.Taints = n.Spec.Taints[1:] }) }},
		{"foreign taints reordered", Machine{}, ForeignMarks, func(s story) { s.agent("a", func(n *corev1.Node) { slices.Reverse(n.Spec.Taints) }) }},
		{"a foreign condition changed", Machine{}, ForeignMarks, func(s story) { s.agent("a", ready(corev1.ConditionFalse)) }},
		{"a patch that is no compare-and-swap", Machine{}, ForeignMarks, func(s story) {
			s.Hear("a", httptest.NewRequest(http.MethodPatch, "/api/v1/nodes/a", nil), []byte(`{"metadata":{}}`))
		}},
		{"a foreign cordon lifted", Machine{}, Ownership, func(s story) {
			s.rival("a", func(n *corev1.Node) { n.Spec.Unschedulable = true })
			s.agent("a", func(n *corev1.Node) { n.Spec.Unschedulable = false })
		}},
		{"a foreign exclusion removed", Machine{}, Ownership, func(s story) { s.rival("a", label(excluded, "true")); s.agent("a", unlabel(excluded)) }},
		{"a false exclusion not put back", Machine{}, Ownership, func(s story) {
			s.rival("a", label(excluded, "false"))
			s.enter(RequestKey, "true", "a")
			s.leave("a")
		}},
		{"a mark not recorded", Machine{}, Record, func(s story) { s.agent("a", label(excluded, "true")) }},
		{"a damaged record dropped", Machine{}, Record, func(s story) { s.rival("a", annotate(RecordKey, "{")); s.agent("a", annotate(RecordKey, inService)) }},
		{"an unknown field dropped", Machine{}, Record, func(s story) {
			s.rival("a", annotate(RecordKey, `{"future":1,`+inService[1:]))
			s.agent("a", annotate(RecordKey, inService))
		}},
		{"a detected label removed", Machine{}, UnknownStays, func(s story) { s.agent("a", unlabel(zone)) }},
		{"a fixed label removed", pooled, UnknownStays, func(s story) {
			s.agent("a", label(pool, "ours"), annotate(RecordKey, inPool))
			s.agent("a", unlabel(pool), annotate(RecordKey, inService))
		}},
		{"the exclusion lifted in the midst of maintenance", Machine{}, UnknownStays, func(s story) {
			s.enter(RequestKey, "true", "a")
			s.agent("a", unlabel(excluded))
		}},
		{"a standing notice dropped", Machine{Preempted: true}, UnknownStays, func(s story) { s.enter(RequestKey, "true", "a"); s.leave("a") }},
		{"a wrong value", Machine{}, TrueValues, func(s story) {
			s.agent("a", label(zone, "html"), annotate(RecordKey, strings.Replace(inService, `"a"`, `"html"`, 1)))
		}},
		{"a wrong fixed value", pooled, TrueValues, func(s story) {
			s.agent("a", label(pool, "other"), annotate(RecordKey, strings.Replace(inPool, "ours", "other", 1)))
		}},
		{"a request passed over", Machine{}, NoWaiting, func(s story) {
			s.rival("a", annotate(RequestKey, "true"), unlabel(zone))
			s.agent("a", label(zone, "a"))
		}},
		{"another Node written", Machine{}, OwnNodeOnly, func(s story) { s.Hear("a", httptest.NewRequest(http.MethodPatch, "/api/v1/nodes/b", nil), nil) }},
		{"all Nodes watched", Machine{}, OwnNodeOnly, func(s story) { s.Hear("a", httptest.NewRequest(http.MethodGet, "/api/v1/nodes?watch=true", nil), nil) }},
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
			t.Errorf("no test breaks the rule %s: add a story here, or a row to the table in ../rules_test.go", rule)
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
