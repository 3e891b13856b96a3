package detect

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	st "github.com/nodemark/nodemark/detect/internal/sourcetest"
	"github.com/nodemark/nodemark/internal/facts"
)

func (s *stub[T]) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.calls)
}

// slowly answers after five seconds.
func slowly(f facts.Fact[string]) *stub[string] {
	return &stub[string]{answer: func(ctx context.Context, _ string) facts.Fact[string] {
		select {
		case <-time.After(5 * time.Second):
		case <-ctx.Done():
		}
		return f
	}}
}

func TestProbesKeepTheirPace(t *testing.T) {
	const same = facts.Pace(-1)
	type step struct {
		pace   facts.Pace
		lasts  time.Duration
		probes int
		want   string
	}
	for name, steps := range map[string][]step{
		"none before the first pace": {{same, time.Hour, 0, "pending"}, {facts.Usual, 6 * time.Second, 1, "fine"}},
		"a pause stops a probe":      {{facts.Usual, time.Second, 1, "pending"}, {facts.Paused, 0, 1, "paused"}, {same, time.Hour, 1, "paused"}},
		"slow waits with a result":   {{facts.Usual, 6 * time.Second, 1, "fine"}, {facts.Slow, 299 * time.Second, 1, "fine"}, {same, time.Second, 2, "fine"}},
		"slow starts without one":    {{facts.Slow, 304 * time.Second, 1, "fine"}, {same, time.Second, 2, "fine"}},
		"a pause is no result":       {{facts.Paused, time.Hour, 0, "paused"}, {facts.Slow, 6 * time.Second, 1, "fine"}},
		"an old result is not fresh": {{facts.Slow, time.Minute, 1, "fine"}, {facts.Usual, 0, 2, "pending"}, {same, 5 * time.Second, 2, "fine"}},
		"a repeat changes nothing":   {{facts.Usual, 6 * time.Second, 1, "fine"}, {facts.Usual, time.Second, 1, "fine"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				probe, paces := slowly(facts.Of("fine")), make(chan facts.Pace)
				after := start(t, withPace(newSource(stubbed(probe, bootField)), paces), newSource(stubbed(answering(facts.Of("aws")), cloudField)))
				for i, s := range steps {
					if s.pace != same {
						paces <- s.pace
					}
					fact := last(after(s.lasts)).BootID
					got := st.Show(fact)
					if errors.Is(fact.Err(), facts.ErrPaused) {
						got = "paused"
					}
					if got != s.want || probe.count() != s.probes {
						t.Fatalf("step %d: %s after %d probes, want %s after %d", i, got, probe.count(), s.want, s.probes)
					}
				}
			})
		})
	}
}

func TestAFailureDoesNotQuickenTheSlowPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		probe, paces := answering(facts.Fail[string](errors.New("broken"))), make(chan facts.Pace, 1)
		paces <- facts.Slow
		start(t, withPace(newSource(stubbed(probe, bootField)), paces))(time.Hour)
		if got := probe.count(); got != 13 {
			t.Errorf("%d probes in an hour", got)
		}
	})
}

func TestThePaceOutlivesAChangeOfGPUs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gpus, probe, paces := answering(facts.None[string]()), answering(facts.Of("fine")), make(chan facts.Pace, 1)
		follower := stubbed(probe, bootField)
		follower.dependsOn = func(m facts.Machine) facts.Fact[string] { return m.Cloud }
		after := start(t, newSource(stubbed(gpus, cloudField)), withPace(newSource(follower), paces))
		if got := last(after(0)).BootID.State(); got != facts.Absent {
			t.Errorf("with no GPU and no pace: %s", got)
		}
		paces <- facts.Paused
		for _, addresses := range []string{"a", "a,b"} {
			gpus.set(facts.Of(addresses))
			if err := last(after(time.Minute)).BootID.Err(); !errors.Is(err, facts.ErrPaused) || probe.count() != 0 {
				t.Errorf("with %s: %v after %d probes", addresses, err, probe.count())
			}
		}
	})
}

func TestANotifiedSourceReportsOnlyChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, watching := answering(facts.Of("old")), make(chan func())
		after := start(t, notified[string]{source: newSource(stubbed(file, bootField)), watch: func(_ context.Context, changed func()) { watching <- changed }})
		changed := <-watching
		changed()
		after(time.Hour + time.Second)
		file.set(facts.Of("new"))
		changed()
		if reports := after(0); len(reports) != 2 || st.Show(last(reports).BootID) != "new" {
			t.Errorf("%d reports, the last of %s", len(reports), st.Show(last(reports).BootID))
		}
	})
}

func TestAFabricThatIsNotJoinedYetIsAskedAgainSoon(t *testing.T) {
	for fabric, soon := range map[facts.Fabric]bool{facts.FabricJoining: true, facts.FabricJoined: false, facts.FabricFailed: false} {
		synctest.Test(t, func(t *testing.T) {
			probe, paces := answering(facts.Of(facts.NVML{Devices: []facts.Device{{Fabric: facts.Of(fabric)}}})), make(chan facts.Pace, 1)
			paces <- facts.Usual
			start(t, withPace(newSource(stubbed(probe, func(m *facts.Machine) *facts.Fact[facts.NVML] { return &m.NVML })), paces))(5 * time.Second)
			if got := probe.count(); got > 1 != soon {
				t.Errorf("%s: %d probes in five seconds", fabric, got)
			}
		})
	}
}
