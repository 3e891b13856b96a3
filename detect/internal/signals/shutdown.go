package signals

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
)

const shutdownFile = "/run/systemd/shutdown/scheduled"

var errNoTime = errors.New("read the scheduled shutdown: " + shutdownFile + " has no time in a line USEC; schedule it again, or cancel it with shutdown -c")

func shutdown(root hostfs.Root) facts.Notices {
	return facts.Then(content(root, shutdownFile), parseShutdown)
}

func parseShutdown(text string) facts.Notices {
	fields := sysfs.Fields(text, "=")
	mode := fields["MODE"]
	if strings.HasPrefix(mode, "dry-") || fields["DRY_RUN"] == "1" {
		return absent()
	}
	micros, err := strconv.ParseInt(fields["USEC"], 10, 64)
	if err != nil || micros < 0 {
		return facts.Fail[[]facts.Notice](errNoTime)
	}
	if !slices.Contains([]string{"reboot", "soft-reboot", "kexec", "poweroff", "halt"}, mode) {
		mode = "shutdown"
	}
	return present(facts.Notice{Detail: "systemd has scheduled a " + mode, At: time.UnixMicro(micros).UTC()})
}
