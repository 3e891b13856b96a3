package drain

import (
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/internal/facts"
)

// failingAfter is how long an eviction may keep failing before a person should look.
const failingAfter = time.Minute

// failures holds the pods whose last evictions have all failed.
type failures map[types.UID]failure

type failure struct {
	since time.Time
	// cause is set once, since each new wording would be a write to the Node.
	cause string
}

// judge reads the answer to a pod's eviction, and tells a failure that lasts from one that passes.
func (f failures) judge(pod types.UID, err error, now time.Time) hold {
	why := holdAfter(err)
	if why.kind != facts.EvictionRetrying {
		delete(f, pod)
		return why
	}
	streak, known := f[pod]
	if !known {
		f[pod] = failure{since: now}
		return why
	}
	if now.Sub(streak.since) < failingAfter {
		return why
	}
	if streak.cause == "" {
		if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
			err = status // without the pod's name, so that pods with one cause are named together
		}
		streak.cause = err.Error()
		f[pod] = streak
	}
	return hold{facts.EvictionFailing, streak.cause}
}
