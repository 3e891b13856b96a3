package main

import (
	"fmt"
	"os"
	"sync"
	"time"
	"unsafe"

	"k8s.io/utils/clock"
)

// jumpyClock is off by the duration that a symbolic link holds.
type jumpyClock struct {
	clock.RealClock
	link string

	mu     sync.Mutex // or a reader that was overtaken would jump back, and one jump count as three
	offset time.Duration
}

func newJumpyClock(link string) *jumpyClock {
	c := &jumpyClock{link: link}
	c.offset = c.read()
	return c
}

// read returns zero while there is no link.
func (c *jumpyClock) read() time.Duration {
	text, _ := os.Readlink(c.link)
	offset, _ := time.ParseDuration(text)
	return offset
}

// Now logs each jump that it shows to the agent, for only those count as delivered.
func (c *jumpyClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if offset := c.read(); offset != c.offset {
		c.offset = offset
		fmt.Fprintln(os.Stderr, "the clock jumped to", offset)
	}
	return stepWall(time.Now(), c.offset)
}

func (c *jumpyClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// stepWall moves the wall reading of t and leaves its monotonic one, as setting
// a machine's clock does. Package time can only move both.
func stepWall(t time.Time, by time.Duration) time.Time {
	type readings struct{ wall, monotonic uint64 }
	stepped := t.Add(by)
	(*readings)(unsafe.Pointer(&stepped)).monotonic = (*readings)(unsafe.Pointer(&t)).monotonic
	return stepped
}
