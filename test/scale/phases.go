package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// coldStart starts the agents on Nodes that none has marked yet.
func (f *fleet) coldStart(ctx context.Context, failed func(error), r *results) error {
	end := f.record("cold start")
	if err := f.atPace(ctx, func(node rig.Node) error { return f.startAgent(ctx, node.Name, failed) }); err != nil {
		return err
	}
	err := await(ctx, func() error {
		if err := f.meter.atRest(len(f.nodes)); err != nil {
			return err
		}
		nodes, err := f.cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		for i := 0; err == nil && i < len(nodes.Items); i++ {
			r.nodeBytes, err = nodes.Items[i].Size(), started(&nodes.Items[i])
		}
		return err
	})
	t := end()
	r.phases = append(r.phases, t)
	if err == nil && t.connections < int64(len(f.nodes)) {
		return fmt.Errorf("%d agents share %d connections, so their bytes would be too few", len(f.nodes), t.connections)
	}
	return err
}

// started is a check that a Node is labelled and ready.
func started(node *corev1.Node) error {
	return errors.Join(rig.HasLabel(marks.Prefix+"cpu.count", "32")(node), rig.HasCondition(marks.ConditionReady, corev1.ConditionTrue)(node))
}

func (f *fleet) leaveIdle(ctx context.Context, r *results) error {
	end := f.record("idle for " + f.idle.String())
	err := rig.Pause(ctx, f.idle)
	r.phases = append(r.phases, end())
	return err
}

// restart says when the agents came back.
type restart struct {
	down time.Duration
	up   time.Time
	// reconnected is when each agent reached the server again, and watching when it opened the watch that lasted.
	reconnected, watching []time.Time
}

// restartServer kills the API server. The relay lets the agents in again once the new one is ready.
func (f *fleet) restartServer(ctx context.Context, r *results) error {
	end, killed := f.record("API-server restart"), time.Now()
	f.relay.shut()
	f.cluster.StopAPIServer()
	if err := rig.Pause(ctx, f.outage); err != nil {
		return err
	}
	if err := f.cluster.StartAPIServer(ctx); err != nil {
		return err
	}
	back := &restart{down: time.Since(killed), up: time.Now()}
	if err := f.relay.open(ctx); err != nil {
		return err
	}
	err := await(ctx, func() error { return f.meter.atRest(len(f.nodes)) })
	t := end()
	r.phases = append(r.phases, t)
	if err == nil {
		back.reconnected, back.watching = t.watchesOpened()
		r.restart = back
	}
	return err
}
