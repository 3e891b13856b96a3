package slots

import (
	"slices"
	"time"

	"github.com/nodemark/nodemark/internal/plan"
)

// A slot that changes hands costs about twelve requests. So that short maintenances or many
// slots do not flood the API server, a group makes ten grants at once, and then four a second.
const (
	grantSpacing = 250 * time.Millisecond
	grantBurst   = 10 * grantSpacing
)

// paced reports whether a claim is part of a rollout. Any other has a cause that cannot wait.
func paced(claim plan.SlotClaim) bool {
	return !slices.ContainsFunc(claim.Limits, func(want plan.Limits) bool { return want.MaxNodes == 0 })
}

// backlog is how far the grants have run ahead of their spacing. More than they
// can have is another node's clock, and counts for nothing.
func (c check) backlog(now time.Time) time.Duration {
	if ahead := c.Paced.Sub(now); 0 < ahead && ahead <= 2*grantBurst {
		return ahead
	}
	return 0
}

func (c check) tooSoon(claim plan.SlotClaim, now time.Time) bool {
	return paced(claim) && c.backlog(now)+grantSpacing > grantBurst
}

func (c *check) noteGrant(claim plan.SlotClaim, now time.Time) {
	if paced(claim) {
		c.Paced = now.Add(c.backlog(now) + grantSpacing).UTC()
	}
}
