//go:build linux && cgo

package nvml

import "github.com/nodemark/nodemark/internal/facts"

// family names the architecture as NVIDIA's GPU Feature Discovery does. It is
// absent where that has no name.
func family(c facts.Compute) facts.Fact[string] {
	name, known := map[int]string{
		1: "tesla", 2: "fermi", 3: "kepler", 5: "maxwell", 6: "pascal", 7: "volta",
		8: "ampere", 9: "hopper", 10: "blackwell", 12: "blackwell", 13: "rubin",
	}[c.Major]
	switch {
	case !known:
		return facts.None[string]()
	case c.Major == 7 && c.Minor >= 5:
		return facts.Of("turing")
	case c.Major == 8 && c.Minor >= 9:
		return facts.Of("ada-lovelace")
	}
	return facts.Of(name)
}
