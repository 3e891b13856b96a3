// Package rules follows the rules file.
package rules

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/agent/internal/sleep"
	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/fswatch"
)

const (
	// settleTime is how long the file must stay the same to count. Half a file
	// can be valid YAML, and would take away the marks of the other half.
	settleTime = 500 * time.Millisecond
	// retryTime is the pause after a failed read, whose cure may raise no notification.
	retryTime = 10 * time.Second
	// largeFile is the size from which parsing takes more memory than the rest of the agent.
	largeFile = 128 << 10
)

// Follow reports the rules, and again whenever the file changes, until ctx ends. Without a file they are off.
func Follow(ctx context.Context, cfg config.Config, clk clock.Clock, report func(facts.Fact[[]facts.Rule])) {
	if cfg.RulesFile == "" {
		report(facts.Disabled[[]facts.Rule]())
		return
	}
	changed := sleep.NewWakeup()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { fswatch.Watch(ctx, func() []string { return []string{cfg.RulesFile} }, changed.Notify) })

	var last *content
	var retryAt time.Time
	for {
		if changed.Wait(ctx, clk, retryAt); ctx.Err() != nil {
			return
		}
		now, ok := settled(ctx, cfg, clk)
		if retryAt = (time.Time{}); now.err != nil {
			retryAt = clk.Now().Add(retryTime)
		}
		if ok && (last == nil || !now.equal(*last)) {
			last = &now
			report(now.rules(cfg))
		}
	}
}

// content is the result of one read.
type content struct {
	data []byte
	err  error
}

func read(cfg config.Config) content {
	data, err := cfg.ReadRulesFile()
	return content{data, err}
}

func (c content) equal(other content) bool {
	return bytes.Equal(c.data, other.data) && fmt.Sprint(c.err) == fmt.Sprint(other.err)
}

func (c content) rules(cfg config.Config) facts.Fact[[]facts.Rule] {
	if c.err != nil {
		return facts.Fail[[]facts.Rule](c.err)
	}
	if len(c.data) > largeFile {
		// The heap would otherwise grow to twice the YAML's tree, which is 40 times the file.
		defer debug.SetGCPercent(debug.SetGCPercent(15))
	}
	return cfg.ParseRules(c.data)
}

// settled returns the file once it has stopped changing, or false if ctx ends first.
func settled(ctx context.Context, cfg config.Config, clk clock.Clock) (content, bool) {
	for before := read(cfg); ; {
		wait := settleTime
		// Asked after the read, the age covers every write that the read can have seen.
		if info, err := os.Stat(cfg.RulesFile); err == nil && before.err == nil {
			wait -= max(clk.Since(info.ModTime()), 0)
		}
		if wait > 0 && !sleep.For(ctx, clk, wait) {
			return content{}, false
		}
		after := read(cfg)
		if after.equal(before) {
			return after, true
		}
		before = after
	}
}
