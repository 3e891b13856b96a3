// Package fleet tests the limits and the drain with many real agents against a real kube-apiserver.
package fleet

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/nodemark/nodemark/test/internal/cluster"
)

// shared is set up once. Each test has a namespace and Nodes of its own.
var shared struct {
	cluster *cluster.Cluster
	// binary has the race detector. lightBinary, for crowds, has not.
	binary, lightBinary string
	serial              atomic.Int64
}

func TestMain(m *testing.M) {
	cluster.RunSuite(m, func(ctx context.Context, c *cluster.Cluster) (err error) {
		shared.cluster = c
		if shared.lightBinary, err = c.Build(ctx); err != nil {
			return err
		}
		shared.binary, err = c.Build(ctx, "-race")
		return err
	})
}
