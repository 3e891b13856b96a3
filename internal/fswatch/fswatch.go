// Package fswatch says when files change, whether or not they exist yet.
package fswatch

import (
	"context"
	"maps"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// debounce lets a file that is created and then written count as one change.
	debounce = 5 * time.Millisecond
	// pollInterval applies only while notification fails.
	pollInterval = time.Second
)

// Watch calls changed once the watch is in place, and then soon after any of
// the paths is created, written, renamed or removed, or has a link on its way
// swapped. A folder includes the files in it. Watch blocks until ctx ends.
//
// Where notification fails, as when the host has no inotify instances left, it polls.
func Watch(ctx context.Context, paths func() []string, changed func()) {
	Under(ctx, "/", func() []string {
		var all []string
		for _, path := range paths() {
			if abs, err := filepath.Abs(path); err == nil {
				all = append(all, abs)
			}
		}
		return all
	}, changed)
}

// Under is [Watch] for paths and links that take root for "/".
func Under(ctx context.Context, root string, paths func() []string, changed func()) {
	watch(ctx, func() *snapshot { return newSnapshot(root, paths(), fsnotify.NewWatcher) }, changed)
}

// watch takes a new snapshot after each change, since a folder on a path may have
// been replaced. It reports only once the new one is watching, so that no change is missed.
func watch(ctx context.Context, take func() *snapshot, changed func()) {
	current := take()
	defer func() { current.close() }()
	changed()
	for {
		notified := current.wait(ctx)
		if ctx.Err() != nil {
			return
		}
		previous := current
		current = take()
		if notified || !maps.Equal(previous.seen, current.seen) {
			changed()
		}
		previous.close()
	}
}

// wait returns true after a notification, and false when it is time to poll or ctx has ended.
func (s *snapshot) wait(ctx context.Context) bool {
	var (
		events <-chan fsnotify.Event
		errs   <-chan error
		poll   <-chan time.Time
	)
	if s.watcher != nil {
		events, errs = s.watcher.Events, s.watcher.Errors
	}
	if s.mustPoll {
		poll = time.After(pollInterval)
	}
	for {
		select {
		case <-ctx.Done():
			return false
		case <-poll:
			return false
		case <-errs: // events may have been lost
		case event := <-events:
			if !s.concerns(filepath.Clean(event.Name)) {
				continue
			}
		}
		time.Sleep(debounce)
		return true
	}
}
