// Command demo shows the real agent at work on three nodes of a real, local API server.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	keep := flag.Bool("keep", false, "stay up at the end, until interrupted")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *keep)
	interrupted := errors.Is(ctx.Err(), context.Canceled)
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
	fmt.Println("\nEverything has been stopped and removed.")
}

func run(ctx context.Context, keep bool) error {
	fmt.Print(`Real:      etcd, kube-apiserver, kubectl, and one nodemark process for each node.
Simulated: the kubelets (the demo registers the Nodes, and no pod runs), and all of gpu-node and plain-node:
           their sysfs, the cloud's metadata service, the NVIDIA driver, and the reboot helper with its reboots.
           this-machine is this machine's own hardware, with cloud detection off and no reboot helper.

Building nodemark and starting the API server...
`)
	s := &stage{}
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}
	for _, act := range []func(context.Context, *stage) error{newNodes, maintenance, rollout, twoOwners, rollingReboot, spotNotice} {
		if err := act(ctx, s); err != nil {
			return err
		}
	}
	if keep {
		fmt.Printf("\nThe cluster and the agents stay up until Ctrl-C. In another shell:\n\n  export KUBECONFIG=%s PATH=%s:$PATH\n  kubectl describe node gpu-node\n",
			s.cluster.Kubeconfig, s.bin)
		<-ctx.Done()
	}
	return nil
}
