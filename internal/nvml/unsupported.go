//go:build !linux

package nvml

import (
	"context"
	"errors"
	"net"

	"github.com/nodemark/nodemark/internal/facts"
)

func (Options) spawn(context.Context, job, func(facts.Fact[facts.NVML])) error { return errNoNVML }

func listen(context.Context, string) (net.Listener, error) {
	return nil, errors.New("the NVML helper runs on Linux only")
}
