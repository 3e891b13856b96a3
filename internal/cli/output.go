package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// format is the value of -o. Empty is the command's default.
type format string

func addOutputFlag(cmd *cobra.Command) *format { return addFormatFlag(cmd, "json", "yaml") }

func addFormatFlag(cmd *cobra.Command, accepted ...string) *format {
	flag := &formatFlag{accepted: accepted}
	cmd.Flags().VarP(flag, "output", "o", "output format: "+flag.choices())
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(accepted, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
	return &flag.value
}

type formatFlag struct {
	value    format
	accepted []string
}

func (f *formatFlag) String() string { return string(f.value) }

func (*formatFlag) Type() string { return "format" }

func (f *formatFlag) Set(text string) error {
	if f.value = format(strings.ToLower(text)); !slices.Contains(f.accepted, f.String()) {
		return errors.New("accepted: " + f.choices())
	}
	return nil
}

func (f *formatFlag) choices() string {
	last := len(f.accepted) - 1
	return strings.Join(f.accepted[:last], ", ") + " or " + f.accepted[last]
}

// result is what a command prints.
type result interface{ writeText(io.Writer) error }

// isData reports whether the format is for programs.
func (f format) isData() bool { return f == "json" || f == "yaml" }

func (f format) write(w io.Writer, r result) error {
	if f.isData() {
		return writeData(w, f, r)
	}
	return r.writeText(w)
}

func writeData[T any](w io.Writer, f format, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	data = append(data, '\n')
	if err == nil && f == "yaml" {
		data, err = yaml.JSONToYAML(data)
	}
	if err != nil {
		return fmt.Errorf("encode the result as %s: %w", f, err)
	}
	_, err = w.Write(data)
	return err
}
