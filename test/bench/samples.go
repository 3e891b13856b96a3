package main

import (
	"fmt"
	"slices"
	"time"
)

type samples []time.Duration

func (s samples) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(s))[(len(s)-1)*p/100].Round(10 * time.Microsecond)
}

func (s samples) median() time.Duration { return s.percentile(50) }

func (s samples) String() string { return fmt.Sprintf("%v (p99 %v)", s.median(), s.percentile(99)) }

func (s samples) over(other samples) float64 { return float64(s.median()) / float64(other.median()) }

// trial is one way of taking a sample.
type trial struct {
	into *samples
	take func() (time.Duration, error)
}

// alternate takes the samples in turn, forwards and backwards, so that a change in the
// machine's load hits all alike. The pause lets one sample's aftermath end before the next.
func alternate(rounds int, pause time.Duration, trials ...trial) error {
	for range rounds {
		slices.Reverse(trials)
		for _, t := range trials {
			time.Sleep(pause)
			d, err := t.take()
			if err != nil {
				return err
			}
			*t.into = append(*t.into, d)
		}
	}
	return nil
}
