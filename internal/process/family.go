// Package process is the engine for interpreters in child processes. Its thread
// states are proxies, so the ordinary actors queue, drain and fail their calls.
// Its types follow the goroutine rules of package engine.
package process

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// firstID keeps children's ids apart from those of the runtime's own engine.
const firstID = 1 << 32

// IsChild reports whether an interpreter's id is that of a child.
func IsChild(id int64) bool { return id >= firstID }

// Family is a runtime's engine together with its children, which have to hear
// of hooks and show in snapshots.
type Family struct {
	engine.Engine
	// System is set before the first child starts.
	System *actors.System
	// Config lacks what differs between children. Python names the one to find
	// if Config has none.
	Config wire.Config
	Python string

	host engine.Host

	mu       sync.Mutex
	events   []string
	children map[int64]*Child
}

// lastNumber is for the whole process, as package gofunc's bells are.
var lastNumber atomic.Uint64

// Preinitialize implements engine.Engine.
func (f *Family) Preinitialize(host engine.Host) error {
	f.host = host
	return f.Engine.Preinitialize(host)
}

// Listen implements engine.Engine.
func (f *Family) Listen(ctx context.Context, interpreter int64, events []string) error {
	f.mu.Lock()
	children := slices.Collect(maps.Values(f.children))
	if interpreter == engine.EveryInterpreter {
		f.events = slices.Compact(slices.Sorted(slices.Values(append(f.events, events...))))
	}
	f.mu.Unlock()
	for _, c := range children {
		if interpreter == engine.EveryInterpreter || interpreter == c.id {
			// A child that has died raises no more events.
			if _, err := c.ask(ctx, &wire.Frame{Kind: wire.Listen, Data: wire.Pack(events)}); err != nil && c.life.Err() == nil {
				return err
			}
		}
	}
	if IsChild(interpreter) {
		return nil
	}
	return f.Engine.Listen(ctx, interpreter, events)
}

// Inspect implements engine.Engine. A child that does not answer shows no threads.
func (f *Family) Inspect(ctx context.Context) ([]engine.InterpreterState, error) {
	f.mu.Lock()
	children := slices.SortedFunc(maps.Values(f.children), func(a, b *Child) int { return int(b.id - a.id) })
	f.mu.Unlock()
	states := make([]engine.InterpreterState, len(children))
	var wg sync.WaitGroup
	for i, c := range children {
		wg.Go(func() { states[i] = engine.InterpreterState{ID: c.id, Threads: c.inspect(ctx)} })
	}
	own, err := f.Engine.Inspect(ctx)
	wg.Wait()
	return append(states, own...), cmp.Or(err, messages.Over(ctx, context.Background()))
}

// Options are one child's. They are a plain value.
type Options struct {
	Worker      string
	MemoryLimit int64
	KillAfter   time.Duration
}

// ChildEngine returns the engine for one new child. ctx bounds its start.
func (f *Family) ChildEngine(ctx context.Context, opts Options) (engine.Engine, error) {
	if opts.MemoryLimit > 0 && !measuresMemory {
		return nil, errors.Join(errors.New("pyhost: on macOS a memory limit needs a host that is built with cgo"), errors.ErrUnsupported)
	}
	f.mu.Lock()
	found := f.Config.Python.Executable != ""
	f.mu.Unlock()
	if !found {
		python, err := pyfind.Find(ctx, f.Python)
		if err != nil {
			return nil, err
		}
		f.mu.Lock()
		f.Config.Python = python
		f.mu.Unlock()
	}
	return childEngine{f, ctx, opts}, nil
}

type childEngine struct {
	*Family
	ctx  context.Context
	opts Options
}

// NativeLock is one on the host's side. Threads drop it while they wait for the
// child, as for I/O, so Go code excludes Go code as it does under a real GIL.
func (childEngine) NativeLock() bool { return true }
func (childEngine) OSThread() uint64 { return 0 }

func (e childEngine) NewInterpreter(_ bool, b engine.Breaker) (engine.Thread, error) {
	c, err := e.spawn(e.opts, b)
	if err != nil {
		return nil, err
	}
	if err := c.open(e.ctx); err != nil {
		c.kill(err)
		c.reap()
		return nil, err
	}
	c.first.Attach()
	return c.first, nil
}

// join sends a new child its Start, under the lock so that it misses no Listen.
func (f *Family) join(c *Child) {
	f.mu.Lock()
	defer f.mu.Unlock()
	cfg := f.Config
	c.freeThreaded = cfg.Python.FreeThreaded
	cfg.Number, cfg.Events = uint64(c.id-firstID), f.events
	c.started = c.link.Post(&wire.Frame{Kind: wire.Start, Ref: wire.Version, Data: wire.Pack(cfg)})
	if f.children == nil {
		f.children = map[int64]*Child{}
	}
	f.children[c.id] = c
}

func (f *Family) leave(c *Child) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.children, c.id)
}
