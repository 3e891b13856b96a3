package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemark/nodemark/internal/marks"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// peakTarget is the most that an agent may hold, in MiB, with any input but a large rules file.
const peakTarget = 48.0

// reportPeak reports the most memory that the agent has had resident, and ends it.
func (l *lab) reportPeak(what string, s *subject, atMost float64, detail string) error {
	defer l.clear()
	status, err := memoryOf(s.agent.PID())
	if err == nil {
		l.report(result{"Peak memory, " + what, mib(status.VmHWM), "MiB", &atMost, detail})
	}
	return err
}

// repeat formats a text for each number below n.
func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// stalledClients opens connections that send something and then neither go on nor read.
func stalledClients(ctx context.Context, l *lab) error {
	const request = "GET /metrics HTTP/1.1\r\nHost: node\r\n"
	for _, client := range []struct{ how, sends string }{
		{"in 1 MB of headers", request + "Long: " + strings.Repeat("a", 1e6)},
		{"in 1,500 short headers", request + repeat(1500, "h%x:\r\n")},
		{"on 50 unread scrapes", strings.Repeat(request+"\r\n", 50)},
	} {
		for _, n := range []int{120, 1200} {
			s, err := l.running(ctx, l.nodemark)
			if err != nil {
				return err
			}
			if err := l.stall(ctx, s.agent, n, client.sends); err != nil {
				return err
			}
			began := time.Now()
			if status, _, err := s.agent.Get(ctx, "/healthz"); status != http.StatusOK {
				return errors.Join(fmt.Errorf("probe behind %d clients: status %d", n, status), err)
			}
			probe := fmt.Sprintf("a probe then takes %.0f ms", milliseconds(time.Since(began)))
			if err := l.reportPeak(fmt.Sprintf("%d clients stalled %s", n, client.how), s, peakTarget, probe); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *lab) stall(ctx context.Context, agent *rig.Agent, clients int, text string) error {
	address, err := agent.Address(ctx)
	if err != nil {
		return err
	}
	for range clients {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		l.undo = append(l.undo, func() { _ = conn.Close() })
		go func() { _, _ = io.WriteString(conn, text) }() // the agent may hang up, or never read it all
		time.Sleep(time.Millisecond)                      // so that it gets to read each
	}
	return rig.Pause(ctx, time.Second)
}

// largeDrains drains nodes whose pods are running, and nodes that also have finished ones.
// A gate watches the pods' namespace, so the agent reads them twice.
func largeDrains(ctx context.Context, l *lab) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "drained"}}
	if _, err := l.cluster.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Create(ctx, account, metav1.CreateOptions{}); err != nil {
		return err
	}
	for _, pods := range []struct{ running, finished int }{{110, 0}, {1100, 0}, {10, 120}, {10, 1200}} {
		s, err := l.newSubject(ctx)
		if err != nil {
			return err
		}
		for i := range pods.running + pods.finished {
			if err := s.addPod(ctx, account.Name, i < pods.finished); err != nil {
				return err
			}
		}
		if _, err := s.Annotate(ctx, marks.MaintenanceRequest, "true"); err != nil {
			return err
		}
		took, err := s.time(ctx, func() error {
			return l.start(s, l.nodemark, "NODEMARK_MAINTENANCE_ACTION=drain", "NODEMARK_MAINTENANCE_SETTLE=0s", "NODEMARK_READINESS_GATES=daemonset:default/none")
		}, rig.HasLabel(marks.MaintenanceState, "drained"))
		if err != nil {
			return err
		}
		what := fmt.Sprintf("a drain of %d pods among %d finished ones", pods.running, pods.finished)
		if err := l.reportPeak(what, s, peakTarget, fmt.Sprintf("drained in %.1f s", took.Seconds())); err != nil {
			return err
		}
	}
	return nil
}

// addPod adds a Job's pod of about 20 KB. It has no grace period, since no kubelet would end it.
func (s *subject) addPod(ctx context.Context, account string, finished bool) error {
	container := corev1.Container{Name: "main", Image: "none"}
	for i := range 150 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: strings.Repeat("v", 40)})
	}
	pods := s.Client.CoreV1().Pods(metav1.NamespaceDefault)
	pod, err := pods.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName:    s.Name + "-",
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "job", UID: "job", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: s.Name, ServiceAccountName: account, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{container}},
	}, metav1.CreateOptions{})
	if err == nil && finished {
		pod.Status.Phase = corev1.PodSucceeded
		_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	}
	return err
}

// largeFeatureFiles fills a folder with files of the largest size, whose labels are more than a Node's record holds.
func largeFeatureFiles(ctx context.Context, l *lab) error {
	for _, files := range []int{1, 10} {
		dir, err := os.MkdirTemp(l.dir, "features")
		if err != nil {
			return err
		}
		for i := range files {
			text := repeat(2300, fmt.Sprintf("example.com/f%d-%%04d=present\n", i))
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint("file-", i)), []byte(text), 0o644); err != nil {
				return err
			}
		}
		s, err := l.running(ctx, l.nodemark, "NODEMARK_FEATURES_DIR="+dir)
		if err != nil {
			return err
		}
		if err := l.reportMaintenance(ctx, fmt.Sprintf("%d labels in feature files of 64 KiB", 2300*files), s); err != nil {
			return err
		}
	}
	return nil
}

// largeNodes gives a Node others' labels, up to about the 1.5 MiB that etcd stores of an object.
func largeNodes(ctx context.Context, l *lab) error {
	for _, labels := range []int{2000, 20_000} {
		s, err := l.running(ctx, l.nodemark)
		if err != nil {
			return err
		}
		if err := s.Update(ctx, func(node *corev1.Node) {
			for i := range labels {
				node.Labels[fmt.Sprint("example.com/label-", i)] = "present"
			}
		}); err != nil {
			return err
		}
		if err := l.reportMaintenance(ctx, fmt.Sprintf("a Node with %d labels of others", labels), s); err != nil {
			return err
		}
	}
	return nil
}

// largeFleets has a node count all the others, each with the 50 images that a kubelet lists at most.
func largeFleets(ctx context.Context, l *lab) error {
	peer := corev1.Node{ObjectMeta: metav1.ObjectMeta{GenerateName: "peer-"}}
	peer.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for range 50 {
		peer.Status.Images = append(peer.Status.Images, corev1.ContainerImage{Names: []string{strings.Repeat("a", 120), strings.Repeat("b", 60)}})
	}
	nodes, peers := l.cluster.Client.CoreV1().Nodes(), 0
	for _, size := range []int{100, 1000} {
		for ; peers < size; peers++ {
			if _, err := nodes.Create(ctx, &peer, metav1.CreateOptions{}); err != nil {
				return err
			}
		}
		s, err := l.running(ctx, l.nodemark, fmt.Sprint("NODEMARK_MAINTENANCE_MIN_SERVING=", size))
		if err != nil {
			return err
		}
		if err := l.reportMaintenance(ctx, fmt.Sprintf("counting %d serving Nodes", size), s); err != nil {
			return err
		}
	}
	return nil
}

// reportMaintenance takes the node out and back three times, and reports the peak.
func (l *lab) reportMaintenance(ctx context.Context, what string, s *subject) error {
	var times samples
	for range 3 {
		took, err := s.time(ctx, s.annotate(ctx, marks.MaintenanceRequest, "true"), rig.HasLabel(marks.Exclusion, "true"))
		if err == nil {
			_, err = s.time(ctx, s.annotate(ctx, marks.MaintenanceRequest, ""), rig.HasLabel(marks.MaintenanceState, ""))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
		times = append(times, took)
	}
	return l.reportPeak(what, s, peakTarget, fmt.Sprintf("excluded in %.0f ms", milliseconds(times.median())))
}
