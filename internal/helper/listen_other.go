//go:build !linux

package helper

import (
	"context"
	"errors"
	"net"
)

// Listen fails, since there is no node to help.
func Listen(context.Context, string, string) (net.Listener, error) {
	return nil, errors.New("the helpers run on Linux only")
}
