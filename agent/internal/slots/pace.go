package slots

import (
	"time"

	"github.com/nodemark/nodemark/internal/plan/stage"
)

// A slot that changes hands costs about twelve requests. So that short maintenances or
// many slots do not flood the API server, a group makes a burst of grants, and then four a second.
const (
	grantSpacing = 250 * time.Millisecond
	// The burst is one grant for each slot, within these bounds.
	minBurst, maxBurst = 10, 50
	// paceSkew is how far ahead of this node's clock another's may be, and still hold it up.
	paceSkew = 500 * time.Millisecond
)

// burst returns how far grants may run ahead of their spacing. A claim with a cause that cannot wait is not paced.
func burst(claim stage.SlotClaim) (ahead time.Duration, paced bool) {
	grants := minBurst
	for _, want := range claim.Limits {
		if want.MaxNodes == 0 {
			return 0, false
		}
		grants = max(grants, min(want.MaxNodes, maxBurst))
	}
	return time.Duration(grants) * grantSpacing, true
}

// backlog is how far the grants have run ahead. More than they can have is another node's clock, and counts for nothing.
func (c check) backlog(most time.Duration, now time.Time) time.Duration {
	if ahead := c.Paced.Sub(now); 0 < ahead && ahead <= most+paceSkew {
		return ahead
	}
	return 0
}

func (c check) tooSoon(claim stage.SlotClaim, now time.Time) bool {
	most, paced := burst(claim)
	return paced && c.backlog(most, now)+grantSpacing > most
}

func (c *check) noteGrant(claim stage.SlotClaim, now time.Time) {
	if most, paced := burst(claim); paced {
		c.Paced = now.Add(c.backlog(most, now) + grantSpacing).UTC()
	}
}
