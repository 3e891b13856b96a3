package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// condition passes when the Node has that condition, with that status.
type condition struct {
	kind   corev1.NodeConditionType
	status corev1.ConditionStatus
	// fresh is set if a report from before the host booted does not count.
	fresh bool
}

func parseCondition(text string) (Gate, error) {
	wanted, option, fresh := strings.Cut(argument(text), "#")
	if fresh && !strings.EqualFold(option, "fresh") {
		return Gate{}, fmt.Errorf("%q is not an option: the only one is fresh", option)
	}
	kind, status, explicit := strings.Cut(wanted, "=")
	c := condition{corev1.NodeConditionType(kind), corev1.ConditionTrue, fresh}
	if len(content.IsLabelKey(kind)) > 0 {
		return Gate{}, fmt.Errorf("%q cannot be the type of a condition", kind)
	}
	if c.kind == marks.ConditionReady || c.kind == marks.ConditionMaintenance {
		return Gate{}, errors.New("that condition follows the gates, so it would wait for itself")
	}
	if explicit {
		statuses := []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown}
		i := slices.IndexFunc(statuses, func(s corev1.ConditionStatus) bool { return strings.EqualFold(string(s), status) })
		if i < 0 {
			return Gate{}, fmt.Errorf("the status is %q, not True, False or Unknown", status)
		}
		c.status = statuses[i]
	}
	return Gate{Check: c.check}, nil
}

func (c condition) check(in Input) Verdict {
	switch found := marks.Condition(in.Node, c.kind); found.Status {
	case c.status:
		if v := reportedSinceBoot(found, in.Facts.BootTime); c.fresh && !v.Passed() {
			return v
		}
		return reportedInThisBoot(in)
	case "":
		return Verdict{Why: "the Node has no such condition"}
	default:
		return Verdict{Why: "the condition is " + string(found.Status)}
	}
}

// reportedSinceBoot goes by either of a condition's times, since a reporter need not set both.
func reportedSinceBoot(c corev1.NodeCondition, bootTime facts.Fact[time.Time]) Verdict {
	boot, known := bootTime.Get()
	if !known {
		return unknown("the host", bootTime)
	}
	boot = boot.Truncate(time.Second) // the API keeps whole seconds
	if c.LastHeartbeatTime.Time.Before(boot) && c.LastTransitionTime.Time.Before(boot) {
		return Verdict{Why: "the condition has not been reported since the host booted"}
	}
	return Verdict{}
}
