package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/marks"
)

// contradictions finds settings that are each valid but cannot work together.
func (c Config) contradictions() []error {
	errs := append(c.taintClashes(), c.signalErrors()...)
	for _, label := range c.Labels {
		if followsMaintenance(label.Key) {
			errs = append(errs, fmt.Errorf("NODEMARK_LABELS sets %s, which follows maintenance: remove it, and annotate a node with %s=true instead", label.Key, marks.MaintenanceRequest))
		}
	}
	if c.NVMLLibrary == Off && slices.ContainsFunc(c.ReadinessGates, func(g gate.Gate) bool { return g.Name == gate.GPU }) {
		errs = append(errs, errors.New("NODEMARK_READINESS_GATES has gpu, which cannot pass on a GPU node with NODEMARK_NVML_LIBRARY=off: change one of them"))
	}
	if c.MirrorKubeconfig == "" && len(c.MirrorLabels.Patterns)+len(c.MirrorTaints.Patterns) > 0 {
		errs = append(errs, errors.New("NODEMARK_MIRROR_LABELS and NODEMARK_MIRROR_TAINTS need NODEMARK_MIRROR_KUBECONFIG, the cluster to copy them to"))
	}
	return errs
}

// taintClashes finds a taint that two settings both use.
func (c Config) taintClashes() []error {
	var errs []error
	setBy := map[marks.ID]string{}
	check := func(variable string, taints ...marks.Mark) {
		for _, taint := range taints {
			if taint.Key == "" {
				continue
			}
			if slices.Contains(c.StartupTaints, taint.Key) {
				errs = append(errs, fmt.Errorf("%s sets the %s, which NODEMARK_STARTUP_TAINTS removes: use different keys", variable, taint.ID))
			}
			if other, ok := setBy[taint.ID]; ok && other != variable {
				errs = append(errs, fmt.Errorf("%s and %s both set the %s: use different keys", other, variable, taint.ID))
			}
			setBy[taint.ID] = variable
		}
	}
	check("NODEMARK_TAINTS", c.Taints...)
	check("NODEMARK_GPU_TAINT", c.GPUTaint)
	check("NODEMARK_GPU_FAULT_TAINT", c.GPUFaultTaint)
	check("NODEMARK_MAINTENANCE_TAINT", c.MaintenanceTaint)
	return errs
}
