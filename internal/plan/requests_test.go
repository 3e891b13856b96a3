package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

// request makes an owner's request, or with an empty text withdraws it.
func (w *world) request(owner, text string) {
	if w.annotate(marks.RequestPrefix+owner, text); text == "" {
		delete(w.node.Annotations, marks.RequestPrefix+owner)
	}
}

func (w *world) record() state.Record { return state.Of(w.node).Record }

// drainEnds has the worker report that the pods are gone, and then forget it as it would.
func (w *world) drainEnds() {
	w.t.Helper()
	w.facts.Drain = facts.Of(facts.Drain{Done: true})
	w.wantState(state.Drained)
	w.facts.Drain = facts.Fact[facts.Drain]{}
}

func TestANodeStaysOutUntilItsLastOwnerIsDone(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SETTLE=off")
	w.request("hardware", `{"action":"drain","reason":"DIMM swap","id":"h1"}`)
	w.wantState(state.Draining)
	w.drainEnds()

	w.request("patching", "true")
	w.annotate(marks.MaintenanceRequest, "true")
	w.wantState(state.Draining) // pods may have come since
	w.wantMessage("the annotation nodemark.io/maintenance and the request of hardware (DIMM swap) and the request of patching, with the action drain")
	w.drainEnds()

	w.request("patching", "")
	w.annotate(marks.MaintenanceRequest, "false")
	if w.wantState(state.Drained); !slices.Equal(w.record().Maintenance.Answered, []string{"h1"}) {
		t.Errorf("it answers %q", w.record().Maintenance.Answered)
	}
	w.wantQuiet()

	w.request("patching", "true")
	w.request("hardware", "false")
	w.wantState(state.Excluded)
	w.wantMarks(true, false)
	w.annotate(marks.MaintenanceRequest, "never")
	w.wantState(state.InService)
}

func TestEachOwnersRequestPassesItsOwnWaits(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SETTLE=off", "MAINTENANCE_MAX_NODES=1", "MAINTENANCE_WINDOW=10:00-11:00")
	w.request("urgent", "force")
	w.request("patching", `{"action":"drain"}`)
	w.request("nightly", `{"action":"cordon","force":true,"inWindow":true,"until":"2027-03-04T10:30:00Z"}`)
	w.wantState(state.Excluded)
	w.wantMarks(true, false)
	w.wantMessage("in maintenance, before it acts on the request of patching and the window 10:00-11:00, which opens at 2027-03-04T10:00:00Z, before it acts on the request of nightly")

	w.now = w.now.Add(time.Hour)
	p := w.wantState(state.Excluded)
	w.wantMarks(true, true)
	w.now = p.WakeAt
	w.step()
	w.wantMarks(true, false)
	w.answer(0, 0)
	w.wantState(state.Draining)
}

func TestAnOwnersRequestThatCannotBeReadKeepsWhatItHad(t *testing.T) {
	for text, fault := range map[string]string{
		"ture":                       "not one JSON object",
		"never":                      "not one JSON object",
		`{"action":"cordon"} x`:      "not one JSON object",
		`{"action":"drian"}`:         `"drian" is not an action`,
		`{"unitl":"2030-01-01"}`:     `unknown field "unitl"`,
		`{"until":"tomorrow"}`:       `"tomorrow" is not a time`,
		`{"force":"yes"}`:            "force",
		`{"id":"a b"}`:               "its id",
		strings.Repeat("{", 200<<10): "past the limit of 1024 bytes",
	} {
		w := newWorld(t, "MAINTENANCE_ACTION=drain", "MAINTENANCE_SETTLE=off")
		w.request("a", text)
		if p := w.wantState(state.InService); len(p.Problems) != 1 || !strings.Contains(p.Problems[0].Message, fault) {
			t.Errorf("%.30s: the problems are %v", text, p.Problems)
		}

		w.request("a", `{"action":"cordon","reason":"fan","until":"2027-03-04T10:00:00Z"}`)
		w.step()
		w.request("a", text)
		p := w.wantState(state.Excluded)
		w.wantMessage("(fan) until 2027-03-04T10:00:00Z, with the action cordon")
		w.now = p.WakeAt
		w.wantState(state.InService)
	}
}

func TestOneOwnerTooManyTakesNobodysPlace(t *testing.T) {
	w := newWorld(t)
	for i := range state.MaxOwners {
		w.request(fmt.Sprint("team-", i), "true")
	}
	w.step()
	w.request("a-late-one", `{"action":"cordon"}`)
	if p := w.step(); len(p.Problems) != 1 || !strings.Contains(p.Problems[0].Message, "a-late-one changes nothing: the Node has requests of 16 other owners") {
		t.Errorf("the problems are %v", p.Problems)
	}
	w.wantMarks(true, false)
	w.request("team-0", "false")
	w.step()
	w.wantMarks(true, true)
}

func TestAnOwnersRequestOutlivesALostRecord(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_MAX_NODES=1", "MAINTENANCE_SETTLE=off")
	w.request("a", `{"action":"cordon"}`)
	w.answer(0, 0)
	w.step()
	delete(w.node.Annotations, marks.Owned)
	if p := w.wantState(state.Excluded); p.Wants.Slot != nil {
		t.Error("it asks for a slot again")
	}
	w.request("a", "")
	w.step()
	w.wantMarks(false, false)
}

func TestTheHistoryHoldsTheLastTenOutings(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SETTLE=off")
	for i := range 12 {
		w.request("patching", fmt.Sprintf(`{"action":"cordon","reason":"round %d","by":"ci"}`, i))
		w.step()
		w.announce(notice(facts.Notice{Detail: "spot"}), noNotice())
		w.step()
		w.now = w.now.Add(time.Minute)
		w.request("patching", "")
		w.announce(noNotice(), noNotice())
		w.wantState(state.InService)
	}
	want := state.Outing{Began: w.now.Add(-time.Minute), Ended: w.now, Reached: state.Excluded, Causes: []state.OutingCause{
		{Key: "request:patching", Action: config.ActionCordon, Reason: "round 11", By: "ci"}, {Key: "preemption", Action: config.ActionTaint, Reason: "spot"},
	}}
	history := w.record().History
	if diff := cmp.Diff(want, history[len(history)-1]); diff != "" || len(history) != 10 || history[0].Causes[0].Reason != "round 2" {
		t.Errorf("%d entries from %+v; -want +got of the last:\n%s", len(history), history[0], diff)
	}
}

func TestTheLargestRequestsAndHistoryStaySmall(t *testing.T) {
	w := newWorld(t, "MAINTENANCE_SETTLE=off")
	w.step()
	before := len(w.node.Annotations[marks.Owned])
	long := fmt.Sprintf(`{"reason":%q,"by":%[1]q}`, strings.Repeat("x", 500))
	for range 11 {
		w.annotate(marks.MaintenanceRequest, "never")
		w.step()
		w.annotate(marks.MaintenanceRequest, "false")
		for i := range state.MaxOwners {
			w.request(fmt.Sprint("team-", i), long)
		}
		w.step()
	}
	if grown := len(w.node.Annotations[marks.Owned]) - before; grown > 24<<10 {
		t.Errorf("the record has grown by %d bytes", grown)
	}
	w.annotate("example.com/large", strings.Repeat("x", state.Of(w.node).Free()-100))
	w.request("team-0", `{"action":"cordon"}`)
	w.step()
	w.wantMarks(true, true)
}
