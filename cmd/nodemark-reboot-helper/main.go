// Command nodemark-reboot-helper is the reboot helper alone, in a fraction of the memory.
// It is not for people: `nodemark reboot-helper` reads the settings, and then turns into this program.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/nodemark/nodemark/internal/reboot"
)

func main() {
	helper := reboot.Helper{Machine: reboot.ThisMachine()}
	flag.StringVar(&helper.Socket, "socket", "", "the path to listen on")
	flag.DurationVar(&helper.MinUptime, "min-uptime", 0, "refuse a machine that has been up for less")
	level := flag.Int("log-level", 0, "as log/slog numbers them")
	format := flag.String("log-format", "json", "json or text")
	flag.Parse()

	options := &slog.HandlerOptions{Level: slog.Level(*level)}
	helper.Log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	if *format == "text" {
		helper.Log = slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := helper.Serve(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "nodemark:", err)
		os.Exit(1)
	}
}
