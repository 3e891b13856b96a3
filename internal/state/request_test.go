package state

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/marks"
)

func TestARequestIsReadAsItWasWritten(t *testing.T) {
	earlier := Request{Cause: "force", Action: "drain", Reason: "disk", Until: new(time.Date(2030, 1, 31, 18, 0, 0, 0, time.UTC)), ID: "a1"}
	for _, want := range []Request{{}, {Never: true}, {Cause: "annotation"}, earlier} {
		if diff := cmp.Diff(want, Of(want.On(earlier.On(&corev1.Node{}))).Request()); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}

func TestTheLastAnswerStandsInForWhatCannotBeRead(t *testing.T) {
	const draining = `{"version":1,"maintenance":{"state":"draining","causes":["force","updater"],"action":"drain",` +
		`"causeDetails":[{"name":"force","action":"cordon","until":"2030-01-31T18:00:00Z"}]}}`
	for _, tc := range []struct {
		record, key, value string
		want               Request
	}{
		{EmptyRecord, marks.MaintenanceRequest, "ture", Request{}},
		{draining, marks.MaintenanceRequest, "ture", Request{Cause: "force"}},
		{EmptyRecord, marks.MaintenanceAction, "cordn", Request{}},
		{draining, marks.MaintenanceAction, "cordn", Request{Cause: "annotation", Action: "cordon"}},
		{EmptyRecord, marks.MaintenanceUntil, "tomorrow", Request{}},
		{EmptyRecord, marks.MaintenanceUntil, "2030-01-31T18:00:00+24:00", Request{}},
		{draining, marks.MaintenanceUntil, "tomorrow", Request{Cause: "annotation", Until: new(time.Date(2030, 1, 31, 18, 0, 0, 0, time.UTC))}},
		{EmptyRecord, marks.MaintenanceID, strings.Repeat("a", 64), Request{Cause: "annotation"}},
	} {
		node := Request{Cause: "annotation"}.On(&corev1.Node{})
		node.Annotations[marks.Owned], node.Annotations[tc.key], tc.want.Unreadable = tc.record, tc.value, []string{tc.key}
		if diff := cmp.Diff(tc.want, Of(node).Request()); diff != "" {
			t.Errorf("%s=%s: -want +got:\n%s", tc.key, tc.value, diff)
		}
	}
}

func TestTheZeroTimeHasLapsedToo(t *testing.T) {
	node := Request{Cause: "annotation", Until: &time.Time{}}.On(&corev1.Node{})
	if r := Of(node).Request(); r.Stands(time.Now()) {
		t.Errorf("%+v stands", r)
	}
}
