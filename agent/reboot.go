package agent

import (
	"context"
	"errors"
	"time"

	"github.com/nodemark/nodemark/agent/internal/sleep"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/reboot"
)

// rebootRetry is the pause before an order that has failed is sent again.
const rebootRetry = 5 * time.Second

// orderReboot asks the helper to end a boot, until it agrees. A reboot cannot be undone, so each order follows a fresh read of the Node.
func (w *workers) orderReboot(ctx context.Context, bootID string, report func(facts.Fact[facts.Reboot])) {
	for inDoubt := false; ; {
		wants, err := w.liveWants(ctx)
		if err == nil && wants.Reboot == bootID {
			if err = reboot.Order(ctx, w.Config.RebootSocket, bootID); err == nil {
				w.Log.Info("ordered the reboot", "bootID", bootID)
				report(facts.Of(facts.Reboot{Ordered: true}))
				return
			}
		}
		if inDoubt = inDoubt || errors.Is(err, reboot.ErrUnanswered); err != nil {
			report(facts.Of(facts.Reboot{Failure: err.Error(), InDoubt: inDoubt}))
		}
		if !sleep.For(ctx, w.Clock, rebootRetry) {
			return
		}
	}
}
