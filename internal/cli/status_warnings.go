package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/nodemark/nodemark/internal/kube"
)

// warningStatus is a Warning event, and the nodes that have had it. Its cause may have gone since.
type warningStatus struct {
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Last    time.Time `json:"last"`
	Nodes   []string  `json:"nodes"`
}

// readWarnings returns what the agents of these Nodes have warned of, newest first. The commands can do without.
func (p Process) readWarnings(ctx context.Context, client *kube.Client, nodes []*corev1.Node, wanted func(reason string) bool) []warningStatus {
	names := map[types.UID]string{}
	for _, node := range nodes {
		names[node.UID] = node.Name
	}
	byMessage := map[string]warningStatus{}
	err := client.EachWarning(ctx, slices.Collect(maps.Values(names)), func(e *corev1.Event) {
		name, ours := names[e.InvolvedObject.UID]
		if !ours || !wanted(e.Reason) {
			return
		}
		w := byMessage[e.Message]
		if w.Reason, w.Message = printable(e.Reason), printable(e.Message); e.LastTimestamp.After(w.Last) {
			w.Last = e.LastTimestamp.UTC()
		}
		if i, listed := slices.BinarySearch(w.Nodes, name); !listed {
			w.Nodes = slices.Insert(w.Nodes, i, name)
		}
		byMessage[e.Message] = w
	})
	if err != nil {
		p.note("the agents' warnings are left out", err)
	}
	return slices.SortedFunc(maps.Values(byMessage), func(a, b warningStatus) int {
		return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.Message, b.Message))
	})
}

func (s warningStatus) String() string {
	return fmt.Sprintf("%s, %s ago: %s", s.Reason, duration.HumanDuration(time.Since(s.Last)), s.Message)
}

func writeWarnings(w io.Writer, warnings []warningStatus) error {
	if len(warnings) == 0 {
		return nil
	}
	var lines []string
	for _, s := range warnings {
		lines = append(lines, someOf(s.Nodes, ", ")+": "+s.String())
	}
	_, err := fmt.Fprintf(w, "\nRecent warnings:\n  %s\n", someOf(lines, "\n  "))
	return err
}
