package process

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

const (
	measureEvery = 10 * time.Millisecond
	maxStackText = 64 << 10
)

// supervise lasts as long as the process, and then releases all that it held.
func (c *Child) supervise(report *os.File, die context.CancelCauseFunc) {
	defer close(c.gone)
	defer c.family.leave(c)
	defer gofunc.RelayBells(uint64(c.id-firstID), func(bell, key uint64) { c.link.Send(&wire.Frame{Kind: wire.Ring, Ref: bell, ID: key}) })()
	exited := make(chan struct{})
	var stack []byte
	var helpers sync.WaitGroup
	helpers.Go(func() {
		stack, _ = io.ReadAll(io.LimitReader(report, maxStackText))
		_, _ = io.Copy(io.Discard, report)
	})
	helpers.Go(func() {
		err := c.link.Serve(c.receive, c.serveOwnThread)
		select { // a child that has closed its link is dying, or is of no more use
		case <-exited:
		case <-time.After(answerWithin):
			c.kill(fmt.Errorf("its link to the host broke: %w", err))
		}
	})
	if c.opts.MemoryLimit > 0 {
		helpers.Go(func() { c.limitMemory(exited) })
	}

	if err := c.cmd.Wait(); err != nil || c.watched.Load() { // after Close they live on, as they do after python
		c.signalGroup()
	}
	close(exited)
	c.link.Hangup()
	wire.Shutdown(report)
	helpers.Wait()
	_ = report.Close() // it was only read
	c.link.Close()

	crash := c.describeExit(stack)
	if c.watched.Load() {
		c.first.breaker.Fail(crash)
	}
	die(crash)
	c.releaseAll()
}

func (c *Child) releaseAll() {
	for lane := range c.lanes.Range {
		c.hangup(lane.(*wire.Lane))
	}
	for token := range c.functions.Range {
		c.release(token.(uint64))
	}
	for id := range c.cargoes.Range {
		c.built(id.(uint64))
	}
	c.origins.Clear()
}

func (c *Child) release(token uint64) {
	if f, ok := c.functions.LoadAndDelete(token); ok && f.(*gofunc.Func).Release != nil {
		f.(*gofunc.Func).Release()
	}
}

func (c *Child) built(id uint64) {
	if cargo, ok := c.cargoes.LoadAndDelete(id); ok {
		cargo.(*codec.Cargo).Unload(0)
	}
}

// kill ends the child, and what it has started.
func (c *Child) kill(reason error) { c.killWith(&CrashError{Reason: reason}) }

func (c *Child) killWith(crash *CrashError) {
	if c.killed.CompareAndSwap(nil, crash) {
		_ = c.cmd.Process.Kill() // it may be gone already
	}
}

// signalGroup is for just after the child has died. Its id stays taken for as long as the group has members.
func (c *Child) signalGroup() { _ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL) }

func (c *Child) killStuck(why string) { c.killBusy(fmt.Errorf("%w: %s", messages.ErrStuck, why)) }

// killBusy first looks at what the child is doing.
func (c *Child) killBusy(reason error) {
	var stack strings.Builder
	for _, t := range c.inspect(context.Background()) {
		if len(t.Frames) > 0 {
			t.Print(&stack, "")
		}
	}
	c.killWith(&CrashError{Reason: reason, Stack: stack.String()})
}

func (c *Child) limitMemory(exited <-chan struct{}) {
	ticker := time.NewTicker(measureEvery)
	defer ticker.Stop()
	for resident(c.cmd.Process.Pid) <= c.opts.MemoryLimit {
		select {
		case <-exited:
			return
		case <-ticker.C:
		}
	}
	reason := fmt.Errorf("%w: it is %d bytes", ErrMemoryLimit, c.opts.MemoryLimit)
	// It goes on allocating while it is asked for its stack.
	defer time.AfterFunc(2*measureEvery, func() { c.kill(reason) }).Stop()
	c.killBusy(reason)
}
