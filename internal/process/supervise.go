package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/cpython"
	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

const (
	measureEvery = 10 * time.Millisecond
	maxStackText = 64 << 10
)

// ErrMemoryLimit is the Reason for killing a child that took too much. Any goroutine may use it.
var ErrMemoryLimit = errors.New("pyhost: the memory limit was exceeded")

// CrashError is documented in package pyhost. It is immutable.
type CrashError struct {
	// Signal ended the process. If it is nil, the process exited with ExitCode, which is -1 if unknown.
	Signal   os.Signal
	ExitCode int
	// Reason is why pyhost killed it, or nil.
	Reason error
	// Stack has the Python stacks of the last moment, if they could be had.
	Stack string
}

func (e *CrashError) Error() string {
	var text string
	switch {
	case e.Reason != nil:
		text = "was killed: " + strings.TrimPrefix(e.Reason.Error(), "pyhost: ")
	case e.Signal != nil:
		text = fmt.Sprintf("died of signal %d (%[1]v)", e.Signal)
	default:
		text = fmt.Sprint("exited with status ", e.ExitCode)
	}
	return strings.TrimSpace("pyhost: the child process " + text + "\n" + e.Stack)
}

// Unwrap returns the Reason.
func (e *CrashError) Unwrap() error { return e.Reason }

// command starts this very program unless it cannot be a child: it has no cgo, or it is a library.
func command(worker string) (*exec.Cmd, error) {
	info, _ := debug.ReadBuildInfo()
	library := info != nil && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie"
	})
	if worker == "" && cpython.Available && !library {
		path, err := ownProgram()
		if err != nil {
			return nil, fmt.Errorf("pyhost: this program cannot find its own file, to be its own child; set ProcessConfig.Worker: %w", err)
		}
		cmd := &exec.Cmd{Path: path, Args: []string{os.Args[0]}}
		cmd.Env = append(cmd.Environ(), wire.Variable+"=1")
		return cmd, nil
	}
	if worker == "" {
		worker = "pyhost"
	}
	cmd := exec.Command(worker, "worker") //nolint:noctx // it outlives any context
	if cmd.Err != nil {
		return nil, fmt.Errorf("pyhost: a child process needs the pyhost command, on PATH or in ProcessConfig.Worker: %w", cmd.Err)
	}
	return cmd, nil
}

func (f *Family) spawn(opts Options, b engine.Breaker) (*Child, error) {
	cmd, err := command(opts.Worker)
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, apart()
	var ours []int // the link, and where a crash is reported
	for err == nil && len(ours) < 2 {
		var mine, theirs int
		if mine, theirs, err = wire.Pair(); err == nil {
			inherited := os.NewFile(uintptr(theirs), "inherited")
			defer func() { _ = inherited.Close() }() // the child has its copy
			ours, cmd.ExtraFiles = append(ours, mine), append(cmd.ExtraFiles, inherited)
		}
	}
	c := &Child{family: f, id: firstID + int64(lastNumber.Add(1)), opts: opts, cmd: cmd, lock: make(chan struct{}, 1), gone: make(chan struct{})}
	if err == nil {
		c.link, err = wire.NewLink(ours[0])
		ours = ours[1:]
	}
	if err == nil {
		if err = cmd.Start(); err != nil {
			c.link.Close()
		}
	}
	if err != nil {
		for _, fd := range ours {
			_ = syscall.Close(fd) // it was never used
		}
		return nil, fmt.Errorf("pyhost: starting a child process: %w", err)
	}
	var die context.CancelCauseFunc
	c.life, die = context.WithCancelCause(context.Background())
	c.stopping, c.stop = context.WithCancel(c.life)
	c.first = c.newThread(b)
	c.link.Plug(f.System)
	f.join(c)
	go c.supervise(os.NewFile(uintptr(ours[0]), "crash report"), die)
	return c, nil
}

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

func (c *Child) describeExit(stack []byte) *CrashError {
	crash := CrashError{Stack: strings.ToValidUTF8(string(stack), "?")}
	if killed := c.killed.Load(); killed != nil {
		crash = *killed
	}
	if c.cmd.ProcessState == nil { // the host ignores SIGCHLD, or reaps every child itself
		crash.ExitCode = -1
	} else if status := c.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		crash.Signal = status.Signal()
	} else {
		crash.ExitCode = status.ExitStatus()
	}
	return &crash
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
	defer time.AfterFunc(2*answerWithin, func() { c.kill(reason) }).Stop() // asking blocks if the link is full
	var stack strings.Builder
	for _, t := range c.inspect() {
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
