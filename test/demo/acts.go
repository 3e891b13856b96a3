package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/fake/fakecloud"
	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/test/internal/rig"
)

func heading(text string) { fmt.Printf("\n== %s\n", text) }

func anyLabel(string) bool { return true }

func maintenanceLabel(key string) bool {
	return key == marks.Exclusion || key == marks.MaintenanceState || key == marks.ServicingSignal
}

func newNodes(ctx context.Context, s *stage) error {
	names := slices.Sorted(maps.Keys(s.settings))
	heading("Three nodes register, each with the startup taint")
	for _, name := range names {
		if err := s.node(name).Register(ctx, corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{rig.StartupTaint()}}}); err != nil {
			return err
		}
		if err := s.show(ctx, name, rig.HasCondition(corev1.NodeReady, corev1.ConditionTrue), anyLabel); err != nil {
			return err
		}
	}

	heading("The agents start: the labels arrive and the startup taint goes")
	if err := s.startAgents("NODEMARK_GPU_TAINT=nvidia.com/gpu=present:NoSchedule", "NODEMARK_MAINTENANCE_SETTLE=2s", "NODEMARK_MAINTENANCE_MAX_NODES=1"); err != nil {
		return err
	}
	for _, name := range names {
		if err := s.show(ctx, name, rig.HasCondition(marks.ConditionReady, corev1.ConditionTrue), anyLabel); err != nil {
			return err
		}
	}
	return nil
}

func maintenance(ctx context.Context, s *stage) error {
	for _, step := range []struct{ heading, command, state string }{
		{"An annotation takes a node out of the load balancers", "kubectl annotate node plain-node nodemark.io/maintenance=true", "excluded"},
		{"Removing it puts back what was there", "kubectl annotate node plain-node nodemark.io/maintenance-", ""},
	} {
		heading(step.heading)
		if err := s.command(ctx, step.command); err != nil {
			return err
		}
		if err := s.show(ctx, "plain-node", rig.HasLabel(marks.MaintenanceState, step.state), maintenanceLabel); err != nil {
			return err
		}
	}
	return nil
}

func rollout(ctx context.Context, s *stage) error {
	heading("Two nodes are asked at once, but the limit is one")
	if err := s.command(ctx, "nodemark maintenance start gpu-node plain-node --reason patching"); err != nil {
		return err
	}
	for waiting := []string{"gpu-node", "plain-node"}; len(waiting) > 0; {
		var turn string
		err := rig.Eventually(ctx, func() error {
			for _, turn = range waiting {
				if node, err := s.node(turn).Get(ctx); err == nil && marks.Condition(node, marks.ConditionMaintenance).Reason == "Excluded" {
					return nil
				}
			}
			return fmt.Errorf("none of %v has its turn", waiting)
		})
		if err != nil {
			return err
		}
		for _, line := range []string{"nodemark status", "nodemark maintenance stop " + turn + " --wait"} {
			if err := s.command(ctx, line); err != nil {
				return err
			}
		}
		waiting = slices.DeleteFunc(waiting, func(name string) bool { return name == turn })
	}
	return nil
}

func twoOwners(ctx context.Context, s *stage) error {
	const start, stop = "nodemark maintenance start plain-node --owner ", "nodemark maintenance stop plain-node --owner "
	if err := s.runPods(ctx, "plain-node"); err != nil {
		return err
	}
	for _, step := range []struct {
		heading  string
		commands []string
		// until is a part of the condition that ends the step, as REASON: MESSAGE.
		until string
	}{
		{
			"Two owners ask for one node. The drain evicts web, and leaves the protected job to finish",
			[]string{"kubectl get pods -o name", start + "hardware --drain --reason repair", start + "patching"}, "do-not-disrupt",
		},
		{
			"One owner is done, and the other keeps the node out. Then the job ends",
			[]string{stop + "patching", "kubectl get pods -o name", "kubectl delete pod training"}, "Drained:",
		},
		{"The last owner is done, and the node is back", []string{stop + "hardware"}, "InService:"},
	} {
		heading(step.heading)
		for _, line := range step.commands {
			if err := s.command(ctx, line); err != nil {
				return err
			}
		}
		if err := s.explain(ctx, "plain-node", step.until); err != nil {
			return err
		}
	}
	return nil
}

func rollingReboot(ctx context.Context, s *stage) error {
	heading("A rolling reboot: each node is drained, rebooted and back before the next one goes")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	failures := make(chan error, len(s.servers))
	for name := range s.servers {
		go func() { failures <- s.rebootWhenOrdered(ctx, name) }()
	}
	err := s.command(ctx, "nodemark maintenance start gpu-node plain-node --owner patching --reboot --reason kernel --wait --timeout 2m")
	if err != nil {
		cancel()
	}
	for range s.servers {
		err = errors.Join(err, <-failures)
	}
	if err != nil {
		return err
	}
	return s.command(ctx, "nodemark status")
}

func spotNotice(ctx context.Context, s *stage) error {
	heading("The simulated cloud gives gpu-node a spot notice, and it leaves by itself")
	s.gpu.Metadata.Announce(fakecloud.Notice{Kind: fakecloud.Preemption, At: time.Now().Add(2 * time.Minute)})
	if err := s.show(ctx, "gpu-node", rig.HasLabel(marks.Exclusion, "true"), maintenanceLabel); err != nil {
		return err
	}
	heading("The notice goes, and the node is back")
	s.gpu.Metadata.Announce()
	return s.show(ctx, "gpu-node", rig.HasLabel(marks.MaintenanceState, ""), maintenanceLabel)
}
