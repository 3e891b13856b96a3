package servicing

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
)

func TestTheMCOIsASignalOnlyFromItsDrainToItsUncordon(t *testing.T) {
	const mco = "machineconfiguration.openshift.io/"
	for _, tc := range []struct {
		state, desiredDrain string
		want                facts.State
	}{
		{"Done", "uncordon-rendered-1", facts.Absent}, // it has only been told of the new config
		{"Unreconcilable", "uncordon-rendered-1", facts.Absent},
		{"Working", "uncordon-rendered-1", facts.Absent},
		{"Working", "", facts.Absent},
		{"Working", "drain-rendered-2", facts.Known},
		{"Degraded", "drain-rendered-2", facts.Known},
		{"Working", "uncordon-rendered-2", facts.Absent},
	} {
		var node corev1.Node
		node.Annotations = map[string]string{
			mco + "currentConfig": "rendered-1", mco + "desiredConfig": "rendered-2", mco + "state": tc.state, mco + "desiredDrain": tc.desiredDrain,
		}
		if got := updater(Input{Node: &node}).State(); got != tc.want {
			t.Errorf("%s with %q is %s, want %s", tc.state, tc.desiredDrain, got, tc.want)
		}
	}
}
