package chart

import (
	"context"
	"log"
	"os"
	"testing"

	"github.com/nodemark/nodemark/test/internal/cluster"
)

// binary is the real program, built once for all tests.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "nodemark-chart-")
	if err != nil {
		log.Fatal(err)
	}
	if binary, err = cluster.BuildNodemark(context.Background(), dir); err == nil {
		m.Run()
	}
	os.RemoveAll(dir)
	if err != nil {
		log.Fatal(err)
	}
}
