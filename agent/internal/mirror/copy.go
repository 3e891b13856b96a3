package mirror

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/state"
)

const (
	source = "mirror"
	// damagedKey is the annotation to which a record that cannot be read is moved.
	damagedKey = marks.MirrorOwned + "-damaged"
)

// copyPlan is the second cluster's Node as it should be, with its new record on it.
type copyPlan struct {
	marks.Outcome
	// damage says why the old record could not be read.
	damage error
}

// planCopy does no I/O, and modifies none of its arguments.
func planCopy(cfg config.Config, original, target *corev1.Node, allow func(marks.Change) bool) (copyPlan, error) {
	var (
		c      copyPlan
		record state.Record
	)
	old, recorded := target.Annotations[marks.MirrorOwned]
	if recorded {
		record, c.damage = state.ParseRecord(old)
	}
	// A Node that was created as a copy has nodemark's marks of that moment, such
	// as a startup taint. They are the mirror's to take off, and never to put back.
	if !recorded || c.damage != nil {
		record.Owned = salvage(cfg, target)
	}
	adopt := slices.Concat(cfg.Adopt.Patterns, marks.Patterns{marks.Prefix + "*"})
	c.Outcome = marks.Merge(target, record.Owned, marks.Intent{Marks: listed(cfg, original), Adopt: adopt, Allow: allow})

	record.Owned = c.Owned
	if c.damage != nil {
		metav1.SetMetaDataAnnotation(&c.Node.ObjectMeta, damagedKey, old)
	}
	return c, record.WriteTo(c.Node, marks.MirrorOwned)
}

// listed returns the labels and taints of node whose keys are to be mirrored.
func listed(cfg config.Config, node *corev1.Node) []marks.Mark {
	var found []marks.Mark
	for key, value := range node.Labels {
		if cfg.MirrorLabels.Match(key) {
			found = append(found, marks.Mark{ID: marks.Label(key), Value: value, Source: source})
		}
	}
	for _, t := range node.Spec.Taints {
		if cfg.MirrorTaints.Match(t.Key) {
			found = append(found, marks.Mark{ID: marks.Taint(t.Key, t.Effect), Value: t.Value, Source: source})
		}
	}
	return found
}

// salvage returns the marks that can only be copies:
// those under nodemark.io/, unless an agent of that cluster owns them.
func salvage(cfg config.Config, target *corev1.Node) marks.Ownership {
	agents := state.Of(target).Record.Owned // as a rule there is no record
	copies := marks.Ownership{}
	for _, m := range listed(cfg, target) {
		if strings.HasPrefix(m.Key, marks.Prefix) && !agents.Has(m.ID) {
			copies[m.ID] = marks.Entry{Source: source, Value: m.Value}
		}
	}
	return copies
}
