package features

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
)

const (
	// settleTime is how long a file must stay the same before a label that it lacks goes.
	settleTime = 2 * time.Second
	// maxSettleTime ends that wait for a file that keeps changing.
	maxSettleTime = 30 * time.Second
)

// Settler keeps the labels of files that are being rewritten, by the name of each file.
// A shell's > empties a file before it fills it, and some editors take it away first.
type Settler map[string]*history

// history is what has been read of one file.
type history struct {
	last    []facts.Feature
	changed time.Time
	lost    []lost
}

// lost is a label that has been missing from its file since a time.
type lost struct {
	facts.Feature
	since time.Time
}

// Settle adds to the result of a [Read] the labels that cannot be taken for gone yet.
// If there are any, it says how soon to read again.
func (s Settler) Settle(read facts.Fact[[]facts.FeatureFile], now time.Time) (_ facts.Fact[[]facts.FeatureFile], again time.Duration) {
	if read.Unknown() {
		return read, 0
	}
	found, _ := read.Get()
	files := map[string]facts.FeatureFile{}
	var written []facts.Feature
	for _, file := range found {
		files[file.Name], s[file.Name] = file, cmp.Or(s[file.Name], new(history))
		if features, known := file.Features.Get(); known && s[file.Name].update(features, now) {
			written = append(written, features...)
		}
	}
	for name, h := range s {
		file, exists := files[name]
		if file.Features.Err() != nil {
			continue // the plan keeps its labels
		}
		present := h.last
		if !exists {
			h.update(nil, now)
			present = written // it may have been renamed, and must not win over what it has become
		}
		features := slices.Clone(h.last)
		for _, l := range h.forget(present, now) {
			features = append(features, l.Feature)
			again = min(cmp.Or(again, settleTime), h.timeLeft(l, now))
		}
		if len(h.lost) > 0 {
			files[name] = facts.FeatureFile{Name: name, Features: facts.Of(features), Errors: file.Errors}
		} else if !exists {
			delete(s, name)
		}
	}
	if again == 0 {
		return read, 0
	}
	return facts.Of(slices.SortedFunc(maps.Values(files), func(a, b facts.FeatureFile) int { return cmp.Compare(a.Name, b.Name) })), again
}

// update notes what the file holds now, and reports whether that has changed. If so, all that it held counts as lost.
func (h *history) update(features []facts.Feature, now time.Time) bool {
	changed := !slices.EqualFunc(features, h.last, func(a, b facts.Feature) bool { return a.Key == b.Key && a.Value == b.Value })
	if changed {
		h.changed = now
		for _, f := range h.last {
			h.lost = append(h.lost, lost{f, now})
		}
	}
	h.last = features
	return changed
}

// forget drops the lost labels whose key is present or whose time is up, and returns the rest.
func (h *history) forget(present []facts.Feature, now time.Time) []lost {
	keys := map[string]bool{}
	for _, f := range present {
		keys[f.Key] = true
	}
	h.lost = slices.DeleteFunc(h.lost, func(l lost) bool { return keys[l.Key] || h.timeLeft(l, now) <= 0 })
	return h.lost
}

func (h *history) timeLeft(l lost, now time.Time) time.Duration {
	return min(settleTime-now.Sub(h.changed), maxSettleTime-now.Sub(l.since))
}
