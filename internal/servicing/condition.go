package servicing

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/marks"
)

// Condition is a signal of the user's own, which is present while a condition of the Node has that status.
type Condition struct {
	Name   string
	Type   corev1.NodeConditionType
	Status corev1.ConditionStatus
}

func (c Condition) read(in Input) facts.Notices {
	switch marks.Condition(in.Node, c.Type).Status {
	case c.Status:
		return present(fmt.Sprintf("the condition %s is %s", c.Type, c.Status))
	case corev1.ConditionUnknown:
		return facts.Fail[[]facts.Notice](fmt.Errorf("the condition %s is Unknown", c.Type))
	default:
		return absent()
	}
}
