package config

import (
	"fmt"
	"slices"

	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/internal/setting"
)

// contradictions finds settings that are each valid but cannot work together.
func (c Config) contradictions() []error {
	errs, name := append(c.taintClashes(), c.signalErrors()...), c.Naming.Of
	for _, label := range c.Labels {
		if followsMaintenance(label.Key) {
			errs = append(errs, fmt.Errorf("%s sets %s, which follows maintenance: remove it, and annotate a node with %s=true instead",
				name(setting.Labels), label.Key, marks.MaintenanceRequest))
		}
	}
	for _, condition := range c.ServicingConditions {
		if _, both := c.ServicingFiles[condition.Name]; both {
			errs = append(errs, fmt.Errorf("%s and %s both name a signal %q: use different names",
				name(setting.ServicingFiles), name(setting.ServicingConditions), condition.Name))
		}
	}
	if c.NVMLLibrary == Off && slices.ContainsFunc(c.ReadinessGates, func(g gate.Gate) bool { return g.Name == gate.GPU }) {
		errs = append(errs, fmt.Errorf("%s has gpu, which cannot pass on a GPU node with %s: change one of them", name(setting.ReadinessGates), c.Naming.NVMLOff()))
	}
	if c.MirrorKubeconfig == "" && len(c.MirrorLabels.Patterns)+len(c.MirrorTaints.Patterns) > 0 {
		errs = append(errs, fmt.Errorf("%s and %s need %s, the cluster to copy them to", name(setting.MirrorLabels), name(setting.MirrorTaints), name(setting.MirrorKubeconfig)))
	}
	return errs
}

// taintClashes finds a taint that two settings both use.
func (c Config) taintClashes() []error {
	var errs []error
	setBy := map[marks.ID]string{}
	check := func(s setting.Setting, taints ...marks.Mark) {
		name := c.Naming.Of(s)
		for _, taint := range taints {
			if taint.Key == "" {
				continue
			}
			if slices.Contains(c.StartupTaints, taint.Key) {
				errs = append(errs, fmt.Errorf("%s sets the %s, which %s removes: use different keys", name, taint.ID, c.Naming.Of(setting.StartupTaints)))
			}
			if other, ok := setBy[taint.ID]; ok && other != name {
				errs = append(errs, fmt.Errorf("%s and %s both set the %s: use different keys", other, name, taint.ID))
			}
			setBy[taint.ID] = name
		}
	}
	check(setting.Taints, c.Taints...)
	check(setting.GPUTaint, c.GPUTaint)
	check(setting.GPUFaultTaint, c.GPUFaultTaint)
	check(setting.MaintenanceTaint, c.MaintenanceTaint)
	check(setting.MaintenancePendingTaint, c.MaintenancePendingTaint)
	return errs
}
