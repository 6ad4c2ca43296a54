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

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/bytecode"
	"github.com/pyhost/pyhost/internal/cpython"
	"github.com/pyhost/pyhost/internal/process"
	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/internal/telemetry"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/preconfig"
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
	// loop would. A process may have many runtimes of this kind, and they can
	// run Python in the [Process] placement.
	Bare
)

// String returns "cpython" or "bare".
func (e Engine) String() string { return nameOf(e, []string{"cpython", "bare"}) }

const defaultSwitchInterval = 5 * time.Millisecond

// Config configures a [Runtime]. It is a plain value, and its zero value works.
type Config struct {
	// Engine is [CPython] by default.
	Engine Engine
	// Python names an executable, or the directory of a venv or an
	// installation. If it is empty, Start tries $PYHOST_PYTHON, the active venv
	// or conda environment, $PATH, and what `pyhost setup` installed.
	Python string
	// Flags are options as on Python's command line, such as "-O" or "-Werror".
	Flags []string
	// Preconfig is resolved with Flags, the environment and the locale. The
	// default is preconfig.Python, except that it leaves the locale alone and is
	// in UTF-8 mode unless Flags says otherwise.
	Preconfig *preconfig.Config
	// SwitchInterval is how long a thread may keep a GIL that others wait for.
	// The default is 5 ms.
	SwitchInterval time.Duration
	// Pending configures the main thread's pending calls, and gives the defaults
	// for those of the interpreters.
	Pending PendingConfig
	// Dedicated says that the process exists to run one Python program. Then
	// os._exit, os.chdir, signals and the like act on it as they do on the python
	// command. By default Python can neither end nor change the host.
	Dedicated bool
	// Bare is for the bare engine alone.
	Bare BareConfig
	// Logger receives internal failures and, unless they have a handler, the
	// errors of pending calls. The default is [slog.Default].
	Logger *slog.Logger
	// MeterProvider, if set, receives metrics for each interpreter and pool.
	MeterProvider metric.MeterProvider
	// TracerProvider, if set, makes each call a span under that of its context.
	TracerProvider trace.TracerProvider
}

// Runtime owns the main interpreter, its main thread and all other
// interpreters. Any goroutine may use it.
type Runtime struct {
	client *runtimeactor.Client
	family *process.Family
	bare   *BareConfig // nil under CPython
	meters *telemetry.Registry

	preconfig        preconfig.Result
	pendingConfig    PendingConfig
	pending, signals *PendingQueue

	bytecode     bytecode.Cache
	mainAttached atomic.Pointer[attachments] // of the main interpreter's last holder
}

// abandoned is the last CPython runtime whose Close ran out of time. The next
// Start waits for it, because its owner may no longer have it.
var abandoned atomic.Pointer[Runtime]

// Start returns an initialized runtime. ctx bounds the start only. Any goroutine may call it.
func Start(ctx context.Context, cfg Config) (*Runtime, error) {
	rt, err := New(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := rt.Advance(ctx, Initialized); err != nil {
		_ = rt.Close(ctx) // its error is the same one
		return nil, err
	}
	return rt, nil
}

// New finds Python but does not start it, so that hooks can be added first.
// [Runtime.Advance] starts it, and it is to be closed in any case. Any goroutine
// may call it.
func New(ctx context.Context, cfg Config) (*Runtime, error) {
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
	if rt.preconfig, err = resolvePreconfig(cfg); err != nil {
		return nil, err
	}
	family := &process.Family{Python: cfg.Python, Config: wire.Config{Flags: slices.Clone(cfg.Flags), Preconfig: rt.preconfig.Config, SwitchInterval: interval}}
	switch cfg.Engine {
	case CPython:
		if last := abandoned.Swap(nil); last != nil {
			_ = last.Close(ctx) // if it is still there, the engine says so
		}
		if cpython.Available {
			family.Config.Python, err = pyfind.Find(ctx, cfg.Python)
		}
		if err == nil {
			family.Engine, err = cpython.New(cpython.Config{
				Python: family.Config.Python, Flags: family.Config.Flags, Preconfig: rt.preconfig.Config, SwitchInterval: interval,
				Dedicated: cfg.Dedicated, CountMemory: cfg.MeterProvider != nil,
			})
		}
	case Bare:
		family.Engine, rt.bare = new(engine.Bare), &cfg.Bare
	default:
		err = fmt.Errorf("pyhost: Config.Engine is %d, which is no engine", cfg.Engine)
	}
	if err == nil {
		rt.meters, err = telemetry.New(cfg.MeterProvider, cfg.TracerProvider)
	}
	if err != nil {
		return nil, err
	}
	rt.client = runtimeactor.Spawn(family, interval, log)
	rt.client.Main.Report(rt.meters.Interpreter(nil, "main"))
	rt.family, family.System = family, rt.client.System
	if err := rt.openQueues(ctx); err != nil {
		_ = rt.Close(ctx) // nothing has started
		return nil, err
	}
	return rt, nil
}

func resolvePreconfig(cfg Config) (preconfig.Result, error) {
	input := preconfig.Input{Argv: append([]string{"python"}, cfg.Flags...)}
	if cfg.Preconfig != nil {
		if cfg.Preconfig.ParseArgv == 0 && len(cfg.Flags) > 0 {
			return preconfig.Result{}, errors.New("pyhost: Config.Flags is set, but Config.Preconfig has ParseArgv 0")
		}
		return cfg.Preconfig.Resolve(input)
	}
	pre := preconfig.Python()
	pre.ConfigureLocale = 0
	result, err := pre.Resolve(input)
	if bad, ok := errors.AsType[*preconfig.Error](err); (ok && bad.Reason.Source == preconfig.FromArgument) ||
		result.Reason("utf8_mode").Source == preconfig.FromArgument {
		return result, err
	}
	pre.UTF8Mode = 1
	return pre.Resolve(input)
}

// Preconfig returns the pre-configuration that the runtime starts with.
func (rt *Runtime) Preconfig() preconfig.Result { return rt.preconfig }

func (rt *Runtime) openQueues(ctx context.Context) (err error) {
	main := rt.client.Main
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
	if rt.Phase() < CoreInitialized {
		return nil, messages.NotRun(ErrNotInitialized)
	}
	return newThread(rt.client.Main.Ensure(ctx))
}

// Close refuses new work, waits for what was accepted, and finalizes in
// CPython's order: the main interpreter's threads and atexit callbacks, the
// other interpreters newest first, the main interpreter, and the runtime's exit
// hooks. It treats ctx as [Interpreter.Close] does, and may be called again.
func (rt *Runtime) Close(ctx context.Context) error {
	err := rt.client.Close(ctx)
	if !errors.Is(err, interpactor.ErrCloseFromInside) {
		rt.meters.Close()
	}
	if rt.bare == nil && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		abandoned.Store(rt)
	}
	return err
}
