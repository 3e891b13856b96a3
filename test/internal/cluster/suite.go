package cluster

import (
	"context"
	"fmt"
	"os"
)

// RunSuite is the TestMain of tests that share a cluster, because an API server
// takes seconds to start. It hands the cluster to setUp, and then runs the tests.
func RunSuite(tests interface{ Run() int }, setUp func(context.Context, *Cluster) error) {
	ctx := context.Background()
	c, err := Start(ctx)
	if err == nil {
		if err = setUp(ctx, c); err == nil {
			tests.Run()
		}
		c.Stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Build is BuildNodemark into a folder that goes with the cluster, even if this process is killed.
func (c *Cluster) Build(ctx context.Context, flags ...string) (string, error) {
	dir, err := os.MkdirTemp(c.dir, "bin-")
	if err != nil {
		return "", fmt.Errorf("making a folder for nodemark: %w", err)
	}
	return BuildNodemark(ctx, dir, flags...)
}
