package main

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestASmallFleetIsMeasuredInEveryPhase(t *testing.T) {
	const size, slots = 10, 2
	o := options{parts: allParts(), slots: slots, pace: 50, idle: time.Second, stretch: 3 * time.Second, hold: time.Second}
	r, err := measureFleet(t.Context(), o, size)
	var report strings.Builder
	printFleet(&report, r)
	t.Log(report.String())
	if err != nil {
		t.Fatal(err)
	}

	start, idle := r.phases[0], r.phases[1]
	if start.requests() < 3*size || start.received < int64(size*r.nodeBytes) {
		t.Errorf("the cold start has %g requests and %d bytes: too few for each agent to have read and marked its Node", start.requests(), start.received)
	}
	if len(idle.exchanges) > 0 {
		t.Errorf("idle agents sent %v", idle.exchanges)
	}
	if got := len(r.restart.watching); got != size {
		t.Errorf("%d agents opened a watch after the restart, want %d", got, size)
	}
	if got := r.rollout.total().finished; got != size {
		t.Errorf("%d nodes finished the rollout, want %d", got, size)
	}
	for _, b := range r.rollout.budgets {
		if b.mostOut != b.slots {
			t.Errorf("at most %d nodes of %s were out, want %d", b.mostOut, b.name, b.slots)
		}
	}
}

func TestTheCensusObjectsToOneNodeTooMany(t *testing.T) {
	c := newCensus([]budget{{name: "fleet", slots: 2, members: []string{"a", "b", "c", "x"}}, {name: "pool", slots: 1, members: []string{"a", "b", "c"}}})
	for _, step := range []struct {
		node    string
		labels  map[string]string
		tooMany bool
	}{
		{"a", map[string]string{stateKey: "settling"}, false},
		{"b", map[string]string{stateKey: "pending"}, false},
		{"a", nil, false},
		{"b", map[string]string{stateKey: "excluded"}, false},
		{"x", map[string]string{stateKey: "excluded"}, false},
		{"x", nil, false},
		{"c", map[string]string{stateKey: "pending", corev1.LabelNodeExcludeBalancers: "true"}, true},
	} {
		err := c.see(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: step.node, Labels: step.labels}})
		if (err != nil) != step.tooMany {
			t.Errorf("Node %s with %v: got %v, want an error: %t", step.node, step.labels, err, step.tooMany)
		}
	}
	if got, want := c.tally(), (tally{claimed: 4, finished: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTheBusiestSecondNeedNotStartOnAWholeOne(t *testing.T) {
	var times []time.Time
	for _, ms := range []int64{0, 900, 1100, 1800, 1900} {
		times = append(times, time.UnixMilli(ms))
	}
	if got := busiestSecond(times); got != 3 {
		t.Errorf("got %d, want 3", got)
	}
}
