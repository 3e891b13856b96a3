package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/setting"
)

// keyed parses a map whose keys are those of labels or taints.
func keyed[T any](p *rulesParser, f field, parse func(field) T) map[string]T {
	if f.isNull() && !f.isBlank() {
		return nil // programs write null for an empty map
	}
	entries := p.entries(f)
	values := make(map[string]T, len(entries))
	for _, entry := range entries {
		p.check(entry, checkKey(entry.key))
		// YAML reads this as null too, but it is what a forgotten value or a file cut short looks like.
		if entry.isBlank() {
			p.errorf(entry, "has no value; to take the key away, write null")
			continue
		}
		values[entry.key] = parse(entry)
	}
	return values
}

func (p *rulesParser) label(f field) *string {
	if followsMaintenance(f.key) {
		p.errorf(f, "this label follows maintenance, so no rule may set it or take it away; annotate a node with %s instead", marks.MaintenanceRequest)
	}
	p.labelKeys[f.key] = true
	if f.isNull() {
		return nil
	}
	value, _ := p.text(f)
	p.check(f, checkValue(value))
	return &value
}

func (p *rulesParser) taint(f field) *facts.RuleTaint {
	p.check(f, p.useTaint(f.key, taintUse{f.line, "taints"}))
	if f.isNull() {
		return nil
	}
	text, ok := p.text(f)
	if !ok {
		return nil
	}
	value, name := "", text
	if i := strings.LastIndex(text, ":"); i >= 0 {
		value, name = strings.TrimSpace(text[:i]), text[i+1:]
	}
	effects := []string{string(corev1.TaintEffectNoSchedule), string(corev1.TaintEffectPreferNoSchedule), string(corev1.TaintEffectNoExecute)}
	effect, err := keyword(name, effects...)
	if err != nil {
		p.errorf(f, "%.80q is not an effect; the nearest is %s. Write Effect or value:Effect", name, nearestName(name, effects))
	}
	p.check(f, checkValue(value))
	return &facts.RuleTaint{Value: value, Effect: corev1.TaintEffect(effect)}
}

func (p *rulesParser) startupTaint(f field) []string {
	p.check(f, p.useTaint(f.key, taintUse{f.line, "startupTaints"}))
	if f.isNull() {
		return nil
	}
	gates := []string{}
	for _, item := range p.items(f) {
		text, ok := p.text(item)
		if !ok {
			continue
		}
		g, err := gate.Parse(strings.TrimSpace(text))
		if g.Name == gate.GPU && p.cfg.NVMLLibrary == Off {
			err = fmt.Errorf("the gate gpu cannot pass on a GPU node with %s: change one of them", p.cfg.Naming.NVMLOff())
		}
		p.check(item, err)
		gates = append(gates, g.Name)
	}
	return gates
}

// taintUse is where a taint's key appears, and under which field of a rule.
type taintUse struct {
	line  int
	under string
}

// useTaint refuses a key that has another job. A taint that is both wanted and
// lifted would keep a node closed for good, or in maintenance after its end.
func (p *rulesParser) useTaint(key string, use taintUse) error {
	hasKey := func(m marks.Mark) bool { return m.Key != "" && m.Key == key }
	name := p.cfg.Naming.Of
	first, used := p.taintUses[key]
	switch {
	case hasKey(p.cfg.MaintenanceTaint):
		return fmt.Errorf("this is the key of %s, which follows maintenance: use another key", name(setting.MaintenanceTaint))
	case hasKey(p.cfg.MaintenancePendingTaint) && use.under != "maintenance.pendingTaint":
		return fmt.Errorf("this is the key of %s, which follows maintenance: use another key", name(setting.MaintenancePendingTaint))
	case hasKey(p.cfg.GPUFaultTaint):
		return fmt.Errorf("this is the key of %s, which follows the GPUs' health: use another key", name(setting.GPUFaultTaint))
	case use.under != "taints" && (hasKey(p.cfg.GPUTaint) || slices.ContainsFunc(p.cfg.Taints, hasKey)):
		return fmt.Errorf("%s or %s sets this taint, so it cannot be a startup or pending taint: use another key", name(setting.Taints), name(setting.GPUTaint))
	case use.under != "startupTaints" && slices.Contains(p.cfg.StartupTaints, key):
		return fmt.Errorf("%s removes this taint: use another key, or give it gates under this rule's startupTaints", name(setting.StartupTaints))
	case used && first.under != use.under:
		return fmt.Errorf("the key is under both %s and %s, here and on line %d: use different keys", max(first.under, use.under), min(first.under, use.under), first.line)
	case !used:
		p.taintUses[key] = use
	}
	return nil
}

// selectable refuses a key that a selector would never see, since a negation of it would match every node.
func (p *rulesParser) selectable(key string) error {
	if key == marks.MaintenanceState || key == marks.MaintenanceGroup || key == marks.ServicingSignal {
		return fmt.Errorf("selectors do not see %s, which follows maintenance", key)
	}
	if !strings.HasPrefix(key, marks.Prefix) || p.labelKeys[key] {
		return nil
	}
	detected := marks.DetectedLabels()
	if slices.Contains(detected, key) || slices.ContainsFunc(p.cfg.Labels, func(m marks.Mark) bool { return m.Key == key }) {
		return nil
	}
	const maxTypo = 2 // edits; a key that differs by more may be one that a node group declares
	if near := nearestName(key, detected); levenshtein.ComputeDistance(strings.ToLower(key), near) <= maxTypo {
		return fmt.Errorf("%s is not a detected label; the nearest is %s", key, near)
	}
	return nil
}

func nearestName(word string, names []string) string {
	return nearest(fmt.Sprintf("%.100s", word), names, strings.ToLower)
}
