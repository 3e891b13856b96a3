package config

import (
	"strings"
	"testing"

	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/servicing"
)

func TestWhichSignalsStartMaintenance(t *testing.T) {
	for choices, want := range map[string]string{
		"":    "preemption:taint node-deletion:taint cloud-maintenance:taint updater:taint",
		"off": "",
		"Default, -updater, preemption:Drain, reboot-required": "preemption:drain node-deletion:taint cloud-maintenance:taint reboot-required:taint",
		"firmware:cordon,shutdown":                             "shutdown:taint firmware:cordon",
	} {
		cfg := mustLoad(t, "MAINTENANCE_SIGNALS="+choices, "MAINTENANCE_MAX_NODES=1", "SERVICING_FILES=firmware=/run/firmware")
		var got []string
		for _, s := range cfg.Signals() {
			if action, starts := cfg.ActionFor(s); starts {
				got = append(got, s.Name+":"+string(action))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", choices, got, want)
		}
	}
}

func TestPreemptionDrainsOnRequestUnlessItHasAnAction(t *testing.T) {
	for choices, want := range map[string]string{
		"default":                  "preemption:drain",
		"preemption":               "preemption:drain",
		"default,preemption:taint": "preemption:taint",
		"default:cordon":           "preemption:cordon",
		"default,-preemption":      "",
		"off":                      "",
	} {
		ruled := mustLoad(t, "DRAIN_ON_PREEMPTION=true").With([]facts.Setting{{Key: "maintenance.signals", Value: choices}})
		for _, cfg := range []Config{mustLoad(t, "DRAIN_ON_PREEMPTION=true", "MAINTENANCE_SIGNALS="+choices), ruled.Config} {
			var got []string
			for _, s := range cfg.Signals() {
				if action, starts := cfg.ActionFor(s); starts && (s.Name == servicing.Preemption || action == ActionDrain) {
					got = append(got, s.Name+":"+string(action))
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%q: got %q, want %q", choices, got, want)
			}
		}
	}
}

func TestBadSignalsAreRefused(t *testing.T) {
	for setting, want := range map[string]string{
		"MAINTENANCE_SIGNALS=preemtion":       "the nearest is preemption",
		"MAINTENANCE_SIGNALS=updater:restart": "taint, cordon, drain or reboot",
		"MAINTENANCE_SIGNALS=reboot-required": "set NODEMARK_MAINTENANCE_MAX_NODES",
		"SERVICING_FILES=firmware=run/x":      "an absolute path",
		"SERVICING_FILES=cordon=/run/x":       "is taken",
		"SERVICING_FILES=a=/x,a=/y":           "is taken",
	} {
		if _, _, err := load(setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in it", setting, err, want)
		}
	}
}

func TestTheAutoscalerMovesOnlyTheDefaultMaintenanceTaint(t *testing.T) {
	if got := mustLoad(t, "COMPAT=autoscaler").MaintenanceTaint.Key; got != "status-taint.cluster-autoscaler.kubernetes.io/nodemark" {
		t.Errorf("by default: %s", got)
	}
	if got := mustLoad(t, "COMPAT=autoscaler", "MAINTENANCE_TAINT=nodemark.io/maintenance:NoSchedule").MaintenanceTaint.Key; got != "nodemark.io/maintenance" {
		t.Errorf("when it is set: %s", got)
	}
}
