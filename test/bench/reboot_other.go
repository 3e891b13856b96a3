//go:build !linux

package main

import (
	"context"
	"errors"
)

func rebootHelper(context.Context, *lab) error {
	return errors.New("the reboot helper runs on Linux only")
}
