package drain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/kube"
)

// The progress goes on the Node, so it names only so much.
const (
	maxHolds    = 4
	maxPodsEach = 3
)

// remainder is the pods that are still on the node, by what holds them.
type remainder map[hold][]string

func (r remainder) add(why hold, pod kube.PodRef) { r[why] = append(r[why], pod.String()) }

// progress is the same for the same pods, in whatever order they were found.
func (r remainder) progress() facts.Drain {
	order := facts.Holds()
	holds := slices.SortedFunc(maps.Keys(r), func(a, b hold) int {
		return cmp.Or(slices.Index(order, a.kind)-slices.Index(order, b.kind), cmp.Compare(a.detail, b.detail))
	})
	progress := facts.Drain{Done: len(r) == 0}
	var unnamed facts.HeldPods
	for i, why := range holds {
		pods := slices.Sorted(slices.Values(r[why]))
		if i >= maxHolds {
			unnamed.More += len(pods)
			continue
		}
		named := min(len(pods), maxPodsEach)
		progress.Left = append(progress.Left, facts.HeldPods{
			Hold: why.kind, Detail: fmt.Sprintf("%.200s", why.detail), Names: pods[:named], More: len(pods) - named,
		})
	}
	if unnamed.More > 0 {
		progress.Left = append(progress.Left, unnamed)
	}
	return progress
}
