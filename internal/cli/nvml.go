package cli

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/nvml"
)

const nvmlProbeName = "nvml-probe"

func nvmlHelperCommand(p Process) *cobra.Command {
	return &cobra.Command{
		Use:   "nvml-helper",
		Short: "Probe the NVIDIA driver whenever the agent asks on $NODEMARK_NVML_SOCKET",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, log, err := p.serviceSettings(func(cfg config.Config) error {
				if cfg.NVMLSocket == "" || cfg.NVMLLibrary == config.Off {
					return errors.New("the helper needs NODEMARK_NVML_SOCKET, the path to listen on, and a NODEMARK_NVML_LIBRARY other than off")
				}
				return nil
			})
			if err != nil {
				return err
			}
			prober := nvml.NewProber(nvml.Options{
				HostRoot: cfg.HostRoot,
				Library:  string(cfg.NVMLLibrary),
				Timeout:  time.Duration(cfg.NVMLTimeout),
				Command:  probeCommand(),
			})
			return nvml.Serve(cmd.Context(), cfg.NVMLSocket, prober, log)
		},
	}
}

// probeCommand is the command line of one NVML probe.
func probeCommand() []string {
	self, err := os.Executable()
	if err != nil {
		self = "nodemark" // left to PATH; a probe that cannot start says so
	}
	if !nvml.Linked {
		return []string{filepath.Join(filepath.Dir(self), nvml.ProbeProgram)}
	}
	return []string{self, nvmlProbeName}
}

// nvmlProbeCommand is the child process of a probe. It is not for people.
func nvmlProbeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    nvmlProbeName + " LIBRARY",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return nvml.RunChild(args[0]) },
	}
}
