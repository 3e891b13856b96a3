package state

import (
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/nodemark/nodemark/internal/marks"
)

// reserve is the room in a Node's annotations that lasting marks leave for maintenance, readiness and other writers.
const reserve = 16 << 10

// Free returns how many more bytes the API server would take in the Node's annotations. Below zero, it refuses the Node.
func (n Node) Free() int {
	free := validation.TotalAnnotationSizeLimitB
	for key, text := range n.Annotations {
		free -= len(key) + len(text)
	}
	return free
}

// RoomForMarks returns how many bytes of the record may list lasting marks.
func (n Node) RoomForMarks() int {
	if n.Damage != nil { // it is moved aside, and goes on taking room
		return n.Free() - reserve
	}
	return n.Free() + len(n.Annotations[marks.Owned]) - reserve
}
