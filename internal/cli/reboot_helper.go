package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/reboot"
)

func rebootHelperCommand(p Process) *cobra.Command {
	return &cobra.Command{
		Use:   "reboot-helper",
		Short: "Have systemd reboot this machine when the agent asks on $NODEMARK_REBOOT_SOCKET",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, log, err := p.serviceSettings(func(cfg config.Config) error {
				if cfg.RebootSocket == "" {
					return errors.New("the helper needs NODEMARK_REBOOT_SOCKET, the path to listen on")
				}
				return nil
			})
			if err != nil {
				return err
			}
			if err := becomeSmallHelper(cfg, p.Environ); !errors.Is(err, fs.ErrNotExist) {
				log.Warn("could not turn into the smaller program, and goes on as it is", "error", err)
			}
			helper := reboot.Helper{Socket: cfg.RebootSocket, MinUptime: cfg.RebootMinUptime, Machine: reboot.ThisMachine(), Log: log}
			return helper.Serve(cmd.Context())
		},
	}
}

// becomeSmallHelper replaces the process with the program that the image has beside this one. It returns only if it cannot.
func becomeSmallHelper(cfg config.Config, environ []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program := filepath.Join(filepath.Dir(self), "nodemark-reboot-helper")
	return syscall.Exec(program, []string{
		program,
		"-socket", cfg.RebootSocket,
		"-min-uptime", cfg.RebootMinUptime.String(),
		"-log-level", fmt.Sprint(int(cfg.LogLevel)),
		"-log-format", string(cfg.LogFormat),
	}, environ)
}
