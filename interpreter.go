package pyhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"

	"github.com/pyhost/pyhost/internal/telemetry"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// Placement is where an interpreter lives. It is a plain value.
type Placement int

const (
	// Subinterpreter is a new, isolated interpreter in this process.
	Subinterpreter Placement = iota
	// Main is the main interpreter, whose first thread is the runtime's main
	// thread. It loads the extensions that refuse a subinterpreter. One
	// Interpreter at a time has it, and its state lasts as long as the runtime.
	Main
	// Process is the main interpreter of a child process. It loads any extension,
	// and the host survives its crash and can stop its C code.
	Process
)

// String returns "subinterpreter", "main" or "process".
func (p Placement) String() string { return nameOf(p, []string{"subinterpreter", "main", "process"}) }

const maxThreads = 1024

// InterpreterConfig configures an [Interpreter]. It is a plain value, and its
// zero value works.
type InterpreterConfig struct {
	// Name labels its metrics and spans. The default is the lowest number that no
	// other has, in its pool or outside any. The main interpreter is always "main".
	Name string
	// Setup is executed in __main__ before the interpreter is returned.
	Setup string
	// Modules can be imported, by Setup too.
	Modules []Module
	// FS is imported from, by Setup too, as the first entry of sys.path. Embed it
	// with "//go:embed all:dir": without "all:", every __init__.py is left out.
	// Many goroutines may read it at once.
	FS fs.FS
	// Stdout and Stderr receive sys.stdout and sys.stderr in whole lines; nil
	// keeps the process's. Any goroutine may call Write, but only one at a time,
	// even if streams or interpreters share the Writer. It must not call Python.
	// What C code and child processes write is not captured.
	Stdout, Stderr io.Writer
	// Logger receives the records of Python's logging, with the calling request's
	// context, on many goroutines at once. The root logger starts at the lowest
	// level that it is enabled for.
	Logger *slog.Logger
	// Threads is how many OS threads serve calls: 1 by default, 1,024 at most.
	// With one, all calls share its thread-bound state, such as sqlite3
	// connections. With more, calls that block overlap.
	Threads int
	// Placement is where it lives: by default, in a [Subinterpreter].
	Placement Placement
	// Process is for that placement.
	Process ProcessConfig
	// SharedGIL makes a subinterpreter use the main interpreter's GIL instead of
	// its own, for extensions that cannot do without.
	SharedGIL bool
	// Pending configures the interpreter's pending calls. What it leaves unset
	// comes from Config.Pending.
	Pending PendingConfig
}

// Interpreter is one Python interpreter, and a [Target] whose calls start in the
// order in which they were queued. Any goroutine may use it.
type Interpreter struct {
	rt      *Runtime
	client  *interpactor.Client
	pending *PendingQueue
	collect *PendingQueue

	attached *attachments // nil if there are none
}

// NewInterpreter returns an interpreter that has run cfg.Setup.
func (rt *Runtime) NewInterpreter(ctx context.Context, cfg InterpreterConfig) (*Interpreter, error) {
	in, err := rt.startInterpreter(ctx, cfg, nil)
	if err != nil {
		return nil, err
	}
	return in, nil
}

// startInterpreter returns the interpreter with its error if that may still be closing.
func (rt *Runtime) startInterpreter(ctx context.Context, cfg InterpreterConfig, pool *telemetry.Meter) (*Interpreter, error) {
	if cfg.Threads < 0 || cfg.Threads > maxThreads {
		return nil, fmt.Errorf("pyhost: InterpreterConfig.Threads is %d; want 0 to %d", cfg.Threads, maxThreads)
	}
	if cfg.Placement < Subinterpreter || cfg.Placement > Process {
		return nil, fmt.Errorf("pyhost: InterpreterConfig.Placement is %d, which is no placement", cfg.Placement)
	}
	pending, err := cfg.Pending.withDefaults(rt.pendingConfig)
	if err != nil {
		return nil, err
	}
	eng, err := rt.childEngine(ctx, cfg)
	if err != nil {
		return nil, err
	}
	client, err := rt.client.Create(ctx, messages.Create{Main: cfg.Placement == Main, SharedGIL: cfg.SharedGIL, Engine: eng})
	if err != nil {
		return nil, err
	}
	in := &Interpreter{rt: rt, client: client}
	client.Home().Handle.Store(in)
	if err := in.setUp(ctx, cfg, pending); err != nil {
		client.StartClose()       // even if this goroutine may not wait for it
		if in.Close(ctx) != nil { // whatever it says, the cause is the first error
			return in, err
		}
		return nil, err
	}
	// Only now, so that Setup runs on the first thread.
	client.Send(messages.Resize{Threads: max(cfg.Threads, 1)})
	if cfg.Placement != Main {
		client.Report(rt.meters.Interpreter(pool, cfg.Name))
	}
	rt.client.Publish(client, in)
	return in, nil
}

func (in *Interpreter) setUp(ctx context.Context, cfg InterpreterConfig, pending PendingConfig) (err error) {
	if in.pending, err = openQueue(ctx, in.client, messages.CallLane, pending); err != nil {
		return err
	}
	if in.collect, err = openQueue(ctx, in.client, messages.CollectLane, pending); err != nil {
		return err
	}
	if err := in.attach(ctx, cfg); err != nil {
		return err
	}
	for _, m := range cfg.Modules {
		if err := m.install(ctx, in); err != nil {
			return err
		}
	}
	if cfg.Setup == "" {
		return nil
	}
	if err := in.Exec(ctx, cfg.Setup); err != nil {
		return fmt.Errorf("pyhost: setup: %w", err)
	}
	return nil
}

// ID returns the interpreter's id, the same that Python reports. It is 0 for
// the main interpreter, and is never reused within a runtime. That of a child
// process is above 1<<32, and pyhost's own.
func (in *Interpreter) ID() int64 { return in.client.Home().Native.ID() }

// Exec executes statements in __main__.
func (in *Interpreter) Exec(ctx context.Context, source string) error { return exec(ctx, in, source) }

// Ensure makes the calling goroutine a thread of the interpreter that holds the
// GIL, and locks it to its OS thread, until [Thread.Release]. Goroutines get the
// GIL in the order in which they asked, and wait without an OS thread. ctx
// bounds only that wait.
//
// Ensure nests, like PyGILState_Ensure. Nested in another interpreter's Ensure,
// it gives up that GIL until Release.
func (in *Interpreter) Ensure(ctx context.Context) (*Thread, error) {
	if childOf(in.client) != nil {
		return nil, notInProcess("Ensure")
	}
	return newThread(in.client.Ensure(ctx))
}

// promptly runs fn as a thread of the interpreter, without waiting for its calls.
func (in *Interpreter) promptly(ctx context.Context, fn func(th *Thread) error) error {
	th, err := newThread(in.client.Ensure(ctx))
	if err != nil {
		return err
	}
	return errors.Join(fn(th), th.Release())
}

// Held reports whether the calling goroutine holds the GIL as a thread of this
// interpreter, like PyGILState_Check.
func (in *Interpreter) Held() bool { return in.client.Home().Held() }

// Close refuses new work and waits for accepted calls, pending calls and
// unreleased Threads. It then joins Python's threads, runs atexit callbacks and
// destroys the interpreter. For the [Main] placement those last steps are left to
// [Runtime.Close].
//
// If ctx ends first, Close cancels what is left and returns ctx's error, and
// the closing goes on in the background. Close may be called again to wait for it.
func (in *Interpreter) Close(ctx context.Context) error {
	return in.attached.closed(ctx, in.client.Close(ctx))
}

func (in *Interpreter) newCall() (*threadactor.Call, error) { return in.client.Home().NewCall(), nil }
func (in *Interpreter) freeCall(c *threadactor.Call)        { in.client.Home().FreeCall(c) }

func (in *Interpreter) run(ctx context.Context, c *threadactor.Call) error {
	return in.client.Submit(ctx, c)
}
