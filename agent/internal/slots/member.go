package slots

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemark/nodemark/internal/state"
)

// member is the little that the limits need of a Node.
type member struct {
	uid   types.UID
	claim string
	// claimLost is set if the Node is in a maintenance whose claim cannot be told.
	claimLost bool
	inGroup   bool
	out       bool // past pending
	usesSlot  bool
	serves    bool // unless it holds a slot
}

func memberOf(node *corev1.Node, claim ticket) member {
	n := state.Of(node)
	m := member{
		uid: node.UID, claim: n.Record.Maintenance.Claim,
		inGroup: claim.Covers(node), out: n.IsOut(), usesSlot: claim.UsesSlot(n), serves: n.Serves(),
	}
	switch {
	case n.WrittenOff():
		m.claim = ""
	case n.Missing || n.Damage != nil:
		m.claimLost = n.Phase() != state.InService
	case n.Record.Maintenance.Phase != state.InService:
		m.claimLost = m.out && m.claim == "" // as in a record that was rebuilt
	}
	return m
}

// stillClaims reports whether the Node still has a use for the holder's slot.
// One that moves to another group keeps the slot if it is out; if not, it claims one there.
func (m member) stillClaims(h holder) bool {
	return m.uid == h.UID && (m.claim == h.Claim || m.claimLost) && (m.inGroup || m.out)
}

func isNodeName(name string) bool { return len(content.IsDNS1123Subdomain(name)) == 0 }
