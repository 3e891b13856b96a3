package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodemark/nodemark/internal/marks"
)

// condition passes when the Node has that condition, with that status.
type condition struct {
	kind   corev1.NodeConditionType
	status corev1.ConditionStatus
}

func parseCondition(text string) (Gate, error) {
	kind, status, explicit := strings.Cut(argument(text), "=")
	c := condition{corev1.NodeConditionType(kind), corev1.ConditionTrue}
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
	switch status := marks.Condition(in.Node, c.kind).Status; status {
	case c.status:
		return reportedInThisBoot(in)
	case "":
		return Verdict{Why: "the Node has no such condition"}
	default:
		return Verdict{Why: "the condition is " + string(status)}
	}
}
