package pyhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/cpython"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/runtimeactor"
)

// Engine is what a runtime's threads execute. It is a plain value.
type Engine int

const (
	// CPython is CPython 3.14, loaded at run time. A process has one live
	// runtime of this kind.
	CPython Engine = iota
	// Bare runs no Python and needs no cgo. Its threads run Go code, through
	// [Do] and [Interpreter.Ensure], and call [Thread.Checkpoint] where an eval
	// loop would. A process may have many runtimes of this kind.
	Bare
)

const defaultSwitchInterval = 5 * time.Millisecond

// Config configures a [Runtime]. It is a plain value, and its zero value works.
type Config struct {
	Engine Engine
	// Python names an executable, or the directory of a venv or an
	// installation. If it is empty, Start tries $PYHOST_PYTHON, the active venv
	// or conda environment, $PATH, and what `pyhost setup` installed.
	Python string
	// Flags are options as on Python's command line, such as "-O" or "-Werror".
	Flags []string
	// SwitchInterval is how long a thread may keep a GIL that others wait for.
	// The default is 5 ms.
	SwitchInterval time.Duration
	// Pending configures the main thread's pending calls, and gives the defaults
	// for those of the interpreters.
	Pending PendingConfig
	// Bare is for the bare engine alone.
	Bare BareConfig
	// Logger receives internal failures and, unless they have a handler, the
	// errors of pending calls. The default is [slog.Default].
	Logger *slog.Logger
}

// Runtime owns the main interpreter, its main thread and all other
// interpreters. Any goroutine may use it.
type Runtime struct {
	client *runtimeactor.Client
	bare   *BareConfig // nil under CPython

	pendingConfig    PendingConfig
	pending, signals *PendingQueue
}

// abandoned is the last CPython runtime whose Close ran out of time. The next
// Start waits for it, because its owner may no longer have it.
var abandoned atomic.Pointer[Runtime]

// Start starts a runtime. ctx bounds the start only. Any goroutine may call it.
func Start(ctx context.Context, cfg Config) (*Runtime, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	interval := cmp.Or(cfg.SwitchInterval, defaultSwitchInterval)
	if interval < time.Microsecond {
		return nil, fmt.Errorf("pyhost: Config.SwitchInterval is %v; the least is 1µs", interval)
	}
	log := cmp.Or(cfg.Logger, slog.Default())
	pending, err := cfg.Pending.withDefaults(defaultPendingConfig(log))
	if err != nil {
		return nil, err
	}
	rt := &Runtime{pendingConfig: pending}
	var eng engine.Engine
	switch cfg.Engine {
	case CPython:
		if last := abandoned.Swap(nil); last != nil {
			_ = last.Close(ctx) // if it is still there, the engine says so
		}
		eng, err = cpython.New(ctx, cpython.Config{Python: cfg.Python, Flags: slices.Clone(cfg.Flags), SwitchInterval: interval})
	case Bare:
		eng, rt.bare = new(engine.Bare), &cfg.Bare
	default:
		err = fmt.Errorf("pyhost: Config.Engine is %d, which is no engine", cfg.Engine)
	}
	if err != nil {
		return nil, err
	}
	rt.client = runtimeactor.Spawn(eng, interval, log)
	if err := rt.open(ctx); err != nil {
		_ = rt.Close(ctx) // its error is the same one
		return nil, err
	}
	return rt, nil
}

func (rt *Runtime) open(ctx context.Context) (err error) {
	main := rt.client.Main
	if err := main.WaitOpen(ctx); err != nil {
		return err
	}
	if rt.pending, err = openQueue(ctx, main, messages.MainLane, rt.pendingConfig); err == nil {
		rt.signals, err = openQueue(ctx, main, messages.SignalLane, rt.pendingConfig)
	}
	return err
}

// Engine returns the runtime's engine.
func (rt *Runtime) Engine() Engine {
	if rt.bare != nil {
		return Bare
	}
	return CPython
}

// Interpreters returns the interpreters that NewInterpreter made and that have
// not finished closing, newest first.
func (rt *Runtime) Interpreters(ctx context.Context) ([]*Interpreter, error) {
	handles, err := rt.client.List(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]*Interpreter, len(handles))
	for i, handle := range handles {
		all[i] = handle.(*Interpreter)
	}
	slices.SortFunc(all, func(a, b *Interpreter) int { return cmp.Compare(b.ID(), a.ID()) })
	return all, nil
}

// Ensure is [Interpreter.Ensure] for the main interpreter, which is where
// PyGILState_Ensure goes. While the goroutine holds that GIL, other
// interpreters cannot start or import a C extension.
func (rt *Runtime) Ensure(ctx context.Context) (*Thread, error) {
	return newThread(rt.client.Main.Ensure(ctx))
}

// Close refuses new work, waits for what was accepted, and finalizes in
// CPython's order: the main interpreter's threads and atexit callbacks, the
// other interpreters newest first, and then the main interpreter. It treats ctx
// as [Interpreter.Close] does, and may be called again.
func (rt *Runtime) Close(ctx context.Context) error {
	err := rt.client.Close(ctx)
	if rt.bare == nil && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		abandoned.Store(rt)
	}
	return err
}
