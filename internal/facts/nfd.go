package facts

import (
	"maps"
	"slices"
)

// NFD holds what Node Feature Discovery would write, by the name of its source: cpu, kernel, pci and so on.
type NFD map[string]NFDSource

// NFDSource is the answer of one source.
type NFDSource struct {
	// Labels have their full keys.
	Labels map[string]string
	// Err is set if something could not be read. Labels then hold true, but may not be all.
	Err error
}

func (n NFD) parts() []anyFact {
	var all []anyFact
	for _, name := range slices.Sorted(maps.Keys(n)) {
		if err := n[name].Err; err != nil {
			all = append(all, Fail[NFDSource](err))
		}
	}
	return all
}
