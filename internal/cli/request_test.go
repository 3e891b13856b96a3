package cli

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/plan"
)

// What a node waits for is only in the words of its condition, so the commands must follow the plan's wording.
func TestWhatANodeWaitsForIsReadFromThePlansOwnWords(t *testing.T) {
	asked := request{value: "true", reason: "disk, with the action drain. Waiting for Godot"}
	for name, tc := range map[string]struct {
		settings string
		requests []request
		want     string
	}{
		"pending":    {"NODEMARK_MAINTENANCE_MAX_NODES=1", []request{asked}, "a slot: its turn"},
		"settling":   {"", []request{asked}, "load balancers to finish with the node, until 2030-01-31T12:00:30Z"},
		"excluded":   {"NODEMARK_MAINTENANCE_SETTLE=off", []request{asked}, ""},
		"draining":   {"NODEMARK_MAINTENANCE_SETTLE=off NODEMARK_MAINTENANCE_ACTION=drain", []request{asked}, "its pods to leave"},
		"recovering": {"", []request{asked, {}}, "gate node-ready (the Node is not Ready)"},
	} {
		cfg, _, err := config.Load(strings.Fields(tc.settings), nil)
		if err != nil {
			t.Fatal(err)
		}
		node := &corev1.Node{}
		for _, r := range tc.requests {
			p, err := plan.Make(cfg, facts.Facts{Slot: facts.Of(facts.Slot{Waiting: "its turn"})}, r.on(node), time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC))
			if err != nil {
				t.Fatal(err)
			}
			node = p.Node
			node.Status.Conditions = p.Conditions
		}
		if a := answerOn(node); a.State != name || a.waitsFor() != tc.want {
			t.Errorf("%s: got %s, waiting for %q, of the message %q; want %q", name, a.State, a.waitsFor(), a.condition.Message, tc.want)
		}
	}
}
