package labels

import (
	"maps"
	"slices"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

const nfdPrefix = "feature.node.kubernetes.io/"

// nfdLabels returns Node Feature Discovery's labels, as one set for each of its sources.
func (in Input) nfdLabels() []labelSet {
	if !in.Config.Compat.NFD {
		return nil
	}
	parts, known := in.Machine.NFD.Get()
	if !known {
		return []labelSet{{source: facts.SourceNFD, prefix: nfdPrefix, labels: facts.Map(in.Machine.NFD, func(facts.NFD) map[string]facts.Fact[string] { return nil })}}
	}
	var sets []labelSet
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		part := parts[name]
		set := labelSet{source: marks.JoinSource(facts.SourceNFD, name), prefix: nfdPrefix, labels: facts.Of(allKnown(part.Labels))}
		if part.Err != nil {
			set.labels, set.partial = facts.Fail[map[string]facts.Fact[string]](part.Err), part.Labels
		}
		sets = append(sets, set)
	}
	return sets
}

func allKnown(labels map[string]string) map[string]facts.Fact[string] {
	known := make(map[string]facts.Fact[string], len(labels))
	for key, value := range labels {
		known[key] = facts.Of(value)
	}
	return known
}
