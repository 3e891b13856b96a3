package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/test/chaos/checker"
	"github.com/nodemark/nodemark/test/internal/rig"
)

// rebootRequest is the annotation of the owner who asks for reboots.
const rebootRequest = checker.OwnerPrefix + "kernel"

// The troubles of a helper. Each counts once, if an order meets it. A short run has too few orders to meet them all.
const (
	sound         kind = ""
	helperMissing kind = "reboot helper missing"
	helperRefuses kind = "reboot helper refuses"
	answerLost    kind = "order to reboot taken, answer lost"
	neverReboots  kind = "order to reboot taken, no reboot"
)

// helper is a node's reboot helper, whose orders the checker hears.
type helper struct {
	*rig.RebootHelper
	member  *member
	trouble atomic.Pointer[spell]
	// ignored is a boot that it has agreed to end, and does not.
	ignored atomic.Value
}

func newHelper(m *member) (*helper, error) {
	fake, err := rig.NewRebootHelper(m.machine)
	if err != nil {
		return nil, err
	}
	h := &helper{RebootHelper: fake, member: m}
	h.Overhear(h.hear)
	return h, h.set(sound)
}

func (h *helper) set(k kind) error {
	if h == nil {
		return nil
	}
	h.trouble.Store(&spell{kind: k, count: sync.OnceFunc(func() { h.member.run.delivered.add(k, 1) })})
	if h.Refuse(""); k == helperRefuses {
		h.Refuse("the machine has only just come up")
	}
	return h.SetMissing(k == helperMissing)
}

// meets reports whether that is the helper's trouble now, and counts it if so.
func (h *helper) meets(k kind) bool {
	trouble := h.trouble.Load()
	if trouble.kind == k {
		trouble.count()
	}
	return trouble.kind == k
}

func (h *helper) hear(boot string, taken bool) (answer bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	m := h.member
	m.run.checker.HearOrder(m.Name, checker.Order{Boot: boot, Taken: taken, PodLeft: m.hasPod(ctx)})
	if !taken {
		h.meets(helperRefuses)
		return true
	}
	if h.meets(neverReboots) {
		h.ignored.Store(boot)
	}
	return !h.meets(answerLost)
}

func troubleHelper(_ context.Context, m *member, r roll) error {
	return m.helper.set(pick(&r, sound, sound, sound, helperMissing, helperRefuses, answerLost, answerLost, neverReboots))
}

// obey carries out an order within a few steps. Every other time, the reboot does not clear reboot-required.
func (m *member) obey(ctx context.Context) error {
	const within = 8
	if !m.reboots || m.run.soak > 0 || m.steps%within > 0 || !m.helper.Due() || m.helper.ignored.Load() == m.boot {
		return nil
	}
	return m.reboot(ctx, m.steps/within%2 == 0)
}

// rebootByHand is the person who reboots a machine that waits for its new boot, so that its budget goes on.
func rebootByHand(ctx context.Context, m *member, _ roll) error {
	if !m.reboots || m.run.soak > 0 {
		return nil
	}
	m.run.writing.RLock()
	node, err := m.Get(ctx)
	m.run.writing.RUnlock()
	if err != nil || !m.awaitsBoot(node) || !strings.Contains(node.Annotations[checker.RecordKey], `"ordered"`) {
		return err
	}
	return m.reboot(ctx, true)
}

// awaitsBoot reports whether the record has decided to end the boot that the machine is in.
func (m *member) awaitsBoot(node *corev1.Node) bool {
	return strings.Contains(node.Annotations[checker.RecordKey], `"reboot":{"bootID":"`+m.boot)
}

// requestReboot gives each request an id of its own, so that the checker can tell one from the next.
func requestReboot(ctx context.Context, m *member, r roll) error {
	if !m.reboots {
		return nil
	}
	return byRival("", 0, patiently(func(node *corev1.Node, r roll) {
		asked := fmt.Sprintf(`{"action":"reboot","force":%t,"id":"%d"}`, pick(&r, true, false), m.steps)
		set(node.Annotations, rebootRequest, pick(&r, asked, asked, asked, absent))
	})).inflict(ctx, m, r)
}
