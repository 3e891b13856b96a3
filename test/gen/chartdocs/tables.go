package main

import (
	"fmt"

	"sigs.k8s.io/yaml"

	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/servicing"
)

const tablesTemplate = `{{/* Generated from internal/servicing and internal/gate by "make generate". */}}

{{/* Each signal, and whether it starts maintenance by default. */}}
{{- define "nodemark.signals" -}}
%s{{- end }}

{{/* The forms of a gate. The pattern is for what follows the keyword. */}}
{{- define "nodemark.gateForms" -}}
%s{{- end }}
`

// tables returns the templates that hold the agent's signals and gates.
func tables() ([]byte, error) {
	byDefault := map[string]bool{}
	for _, s := range servicing.Signals(nil) {
		byDefault[s.Name] = s.Default
	}
	signals, err := yaml.Marshal(byDefault)
	if err != nil {
		return nil, fmt.Errorf("encoding the signals: %w", err)
	}
	forms, err := yaml.Marshal(gate.Forms())
	if err != nil {
		return nil, fmt.Errorf("encoding the gates: %w", err)
	}
	return fmt.Appendf(nil, tablesTemplate, signals, forms), nil
}
