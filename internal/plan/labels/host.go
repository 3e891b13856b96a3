package labels

import (
	"strconv"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

func hostLabels(m facts.Machine) []label {
	return []label{
		{marks.CPUCount, facts.Then(m.CPU, func(c facts.CPU) facts.Fact[string] { return number(c.Count) })},
		{marks.CPUVendor, facts.Then(m.CPU, func(c facts.CPU) facts.Fact[string] { return c.Vendor })},
		{marks.CPULevel, facts.Then(m.CPU, func(c facts.CPU) facts.Fact[string] { return c.Level })},
		{marks.MemoryGiB, number(m.MemoryGiB)},
	}
}

func number(f facts.Fact[int]) facts.Fact[string] { return facts.Map(f, strconv.Itoa) }
