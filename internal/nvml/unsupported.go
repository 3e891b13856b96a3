//go:build !linux

package nvml

import (
	"context"

	"github.com/nodemark/nodemark/internal/facts"
)

func (Options) spawn(context.Context, job, func(facts.Fact[facts.NVML])) error { return errNoNVML }
