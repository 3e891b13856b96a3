package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodemark/nodemark/detect"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/plan"
)

func detectCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "detect",
		Short: "Show what this machine is; needs no cluster",
		Long:  "Show the labels that this machine's hardware calls for. A source that fails is\nreported, and the exit code stays 0.",
		Args:  cobra.NoArgs,
	}
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := p.settings()
		if err != nil {
			return err
		}
		options := detectOptions(cfg)
		options.CloudNotices = false // no label here follows from them, and on Azure asking has a side effect
		machine := detect.Once(cmd.Context(), options)
		return output.write(p.Stdout, detectReport{Labels: plan.Labels(cfg, machine), Errors: failuresOf(machine)})
	}
	return cmd
}

type detectReport struct {
	Labels map[string]string `json:"labels"`
	Errors sourceErrors      `json:"errors"`
}

func (r detectReport) writeText(w io.Writer) error {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		fmt.Fprintf(&text, "%s=%s\n", key, r.Labels[key])
	}
	_, err := io.WriteString(w, text.String()+r.Errors.text())
	return err
}

// sourceErrors says why each failed source has failed.
type sourceErrors map[string]string

func failuresOf(m facts.Machine) sourceErrors {
	failures := sourceErrors{}
	for _, s := range m.Sources() {
		if s.Err != nil {
			failures[s.Source] = strings.ReplaceAll(s.Err.Error(), "\n", "; ")
		}
	}
	return failures
}

func (e sourceErrors) text() string {
	var text strings.Builder
	for _, source := range slices.Sorted(maps.Keys(e)) {
		fmt.Fprintf(&text, "! source %s failed: %s\n", source, printable(e[source]))
	}
	return text.String()
}
