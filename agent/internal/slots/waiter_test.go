package slots

import "testing"

func TestASlotIsUnusedOnlyIfNoGrantCanRestOnIt(t *testing.T) {
	lost := ledger{Rebuild: "4711"}
	for name, c := range map[string]struct {
		before sighting
		read   reading
		unused bool
	}{
		"newly taken":                      {unused: true},
		"held already":                     {before: sighting{listed: true}},
		"taken again from a lost Lease":    {read: reading{ledger: lost}},
		"the same, once the grant is over": {read: reading{ledger: lost, at: moment{ownGrantOver: true}}, unused: true},
	} {
		seen := c.before
		if seen.took(c.read); !seen.listed || seen.unused != c.unused {
			t.Errorf("%s: got %+v, want unused to be %t", name, seen, c.unused)
		}
	}
}
