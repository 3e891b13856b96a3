package config

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodemark/nodemark/internal/servicing"
)

// defaultSignals stands for every signal that starts maintenance by default.
const defaultSignals = "default"

// SignalChoices say which signals start maintenance. Later ones win.
type SignalChoices []SignalChoice

// SignalChoice is one item of NODEMARK_MAINTENANCE_SIGNALS.
type SignalChoice struct {
	Name   string
	Off    bool
	Action Action // empty for the usual one
}

// Signals returns the table of signals, the user's own included.
func (c Config) Signals() []servicing.Signal {
	return servicing.Signals(slices.Sorted(maps.Keys(c.ServicingFiles)))
}

// ActionFor returns what a signal does to the node, if it starts maintenance at all.
func (c Config) ActionFor(s servicing.Signal) (action Action, starts bool) {
	for _, choice := range c.MaintenanceSignals {
		if choice.Name == s.Name || choice.Name == defaultSignals && s.Default {
			action, starts = choice.Action, !choice.Off
		}
	}
	if action == "" {
		action = c.MaintenanceAction
	}
	return action, starts
}

func parseSignalChoices(text string) (SignalChoices, error) {
	return list(text, func(item string) (choice SignalChoice, err error) {
		name, action, hasAction := strings.Cut(strings.ToLower(item), ":")
		choice.Name, choice.Off = strings.CutPrefix(strings.TrimSpace(name), "-")
		if hasAction {
			if choice.Action, err = ParseAction(action); err != nil || choice.Off {
				return choice, fmt.Errorf("%q does not name a signal and then taint, cordon or drain", item)
			}
		}
		return choice, nil
	})
}

func parseServicingFiles(text string) (ServicingFiles, error) {
	taken := append(servicing.Names(servicing.Signals(nil)), defaultSignals, Off, servicing.Annotation, servicing.Force)
	files := ServicingFiles{}
	_, err := list(text, func(item string) (string, error) {
		name, file, _ := strings.Cut(item, "=")
		name, file = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(file)
		switch {
		case name == "" || len(content.IsLabelValue(name)) > 0 || !path.IsAbs(file):
			return "", fmt.Errorf("%q is not a name of letters, digits and '-', then '=' and an absolute path", item)
		case slices.Contains(taken, name):
			return "", fmt.Errorf("the name %q is taken", name)
		}
		taken, files[name] = append(taken, name), path.Clean(file)
		return name, nil
	})
	return files, err
}

func (c Config) signalErrors() []error {
	var errs []error
	names := append(servicing.Names(c.Signals()), defaultSignals)
	for _, choice := range c.MaintenanceSignals {
		if !slices.Contains(names, choice.Name) {
			errs = append(errs, fmt.Errorf("NODEMARK_MAINTENANCE_SIGNALS has %q, which is no signal; the nearest is %s (accepted: %s, or a name from NODEMARK_SERVICING_FILES)",
				choice.Name, nearest(choice.Name, names, strings.ToLower), strings.Join(names, ", ")))
		}
	}
	if _, starts := c.ActionFor(servicing.Signal{Name: servicing.RebootRequired}); starts && c.MaintenanceMaxNodes == 0 {
		errs = append(errs, errors.New("NODEMARK_MAINTENANCE_SIGNALS has reboot-required, which a whole fleet raises on the same night: set NODEMARK_MAINTENANCE_MAX_NODES too"))
	}
	return errs
}
