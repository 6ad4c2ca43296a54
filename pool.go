package pyhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/poolactor"
	"github.com/pyhost/pyhost/threadactor"
)

const maxPoolSize = 4096

// PoolConfig configures a [Pool]. It is a plain value, and its zero value works.
type PoolConfig struct {
	// Name labels its metrics and spans. The default is the lowest number that no other pool has.
	Name string
	// Size is how many interpreters serve calls. The default is GOMAXPROCS.
	Size int
	// Interpreter configures each of them. Its Placement cannot be Main.
	Interpreter InterpreterConfig
	// Spares is how many more are kept ready, to take a place at once.
	Spares int
	// MaxInFlight, if set, bounds the calls that are queued or running, and the
	// leases. One more fails with [ErrQueueFull]. Otherwise callers wait for room.
	MaxInFlight int

	// MaxCalls, if set, is how many calls and leases an interpreter is given
	// before it is replaced.
	MaxCalls int
	// MaxAge, if set, is how long an interpreter serves before it is replaced. It
	// goes on until its successor is ready.
	MaxAge time.Duration

	// StuckAfter is how long a cancelled call may take to end before its
	// interpreter is given up and replaced. The default is 3 seconds.
	StuckAfter time.Duration
	// MaxAbandoned is how many stuck interpreters, which only the end of the
	// process frees, are replaced. The default is 4, and a negative value means none.
	MaxAbandoned int
	// MaxRestarts is how often in a row the pool tries again when an interpreter
	// fails to start, or dies before its first call. The default is 8, and a
	// negative value means never.
	MaxRestarts int
	// Backoff is the wait after the first such failure. It doubles with each, up
	// to 30 seconds. The default is 100 ms.
	Backoff time.Duration
	// StartTimeout bounds each start that the pool makes by itself. The default is a minute.
	StartTimeout time.Duration
}

func (cfg PoolConfig) limits() (poolactor.Config, error) {
	if min(cfg.Size, cfg.Spares) < 0 || max(cfg.Size, cfg.Spares) > maxPoolSize {
		return poolactor.Config{}, fmt.Errorf("pyhost: PoolConfig has Size %d and Spares %d; want 0 to %d", cfg.Size, cfg.Spares, maxPoolSize)
	}
	if min(cfg.MaxInFlight, cfg.MaxCalls) < 0 || min(cfg.MaxAge, cfg.StuckAfter, cfg.Backoff, cfg.StartTimeout) < 0 {
		return poolactor.Config{}, errors.New("pyhost: PoolConfig has a negative MaxInFlight, MaxCalls or duration")
	}
	return poolactor.Config{
		Size: cmp.Or(cfg.Size, runtime.GOMAXPROCS(0)), Spares: cfg.Spares,
		MaxInFlight: cfg.MaxInFlight, MaxCalls: cfg.MaxCalls, MaxAge: cfg.MaxAge,
		StuckAfter: cmp.Or(cfg.StuckAfter, 3*time.Second), MaxAbandoned: max(cmp.Or(cfg.MaxAbandoned, 4), 0),
		MaxRestarts: max(cmp.Or(cfg.MaxRestarts, 8), 0), Backoff: cmp.Or(cfg.Backoff, 100*time.Millisecond),
		StartTimeout: cmp.Or(cfg.StartTimeout, time.Minute),
	}, nil
}

// Pool is a [Target] over several interpreters with the same setup. A call goes
// to whichever is free, or with an [Object] among its arguments to the one that
// has it. Those that die or get stuck are replaced. Any goroutine may use it.
type Pool struct {
	routed
	rt *Runtime
}

// NewPool returns a pool whose interpreters, spares included, have all started.
// ctx bounds only that.
func (rt *Runtime) NewPool(ctx context.Context, cfg PoolConfig) (*Pool, error) {
	limits, err := cfg.limits()
	if err != nil {
		return nil, err
	}
	client, err := rt.client.NewPool(ctx, limits)
	if err != nil {
		return nil, err
	}
	client.Report(rt.meters.Pool(cfg.Name))
	p := &Pool{routed{client: client}, rt}
	if err := p.Reload(ctx, cfg.Interpreter); err != nil {
		client.StartClose() // even if this goroutine may not wait for it
		_ = p.Close(ctx)    // whatever it says, the cause is the first error
		return nil, err
	}
	return p, nil
}

// Reload replaces every interpreter with one that is configured by cfg, and
// forgets what [Pool.Exec] has added. No call fails for it: the old ones serve
// until all the new ones have started, and finish what they have begun. After an
// error they go on serving.
func (p *Pool) Reload(ctx context.Context, cfg InterpreterConfig) error {
	if cfg.Placement == Main {
		return errors.New("pyhost: a pool cannot have the Main placement; there is one main interpreter")
	}
	var killAfter time.Duration
	if cfg.Placement == Process {
		killAfter = cmp.Or(cfg.Process.KillAfter, defaultKillAfter)
	}
	cfg.Modules = slices.Clone(cfg.Modules)
	return p.client.Reload(ctx, &messages.Recipe{
		KillAfter: killAfter,
		Threads:   max(cfg.Threads, 1),
		Start: func(ctx context.Context) (any, error) {
			in, err := p.rt.startInterpreter(ctx, cfg, p.client.Meter.Load())
			if in == nil {
				return nil, err
			}
			return in.client, err
		},
		Close: func(ctx context.Context, client any) error { return handleOf(client).Close(ctx) },
	})
}

func handleOf(client any) *Interpreter {
	return client.(*interpactor.Client).Home().Handle.Load().(*Interpreter)
}

// Resize sets how many interpreters serve, and waits until that many do. Those
// that leave finish what they have begun. If a start fails or ctx ends, the size
// stands and the pool goes on trying. Resize also revives a pool that has given up.
func (p *Pool) Resize(ctx context.Context, size int) error {
	if size < 1 || size > maxPoolSize {
		return fmt.Errorf("pyhost: cannot resize a pool to %d; want 1 to %d", size, maxPoolSize)
	}
	return p.client.Resize(ctx, size)
}

// Exec executes statements in __main__ of every interpreter. Unless that fails in
// any, the pool's future interpreters execute them too, after Setup. It is for
// definitions: for work, use [Call] or [Broadcast].
func (p *Pool) Exec(ctx context.Context, source string) error {
	return execOnAll(ctx, p.client, source, func(m member) Target { return m })
}

func execOnAll(ctx context.Context, pool *poolactor.Client, source string, as func(member) Target) error {
	step := &messages.PoolStep{Run: func(ctx context.Context, client any) error {
		return exec(ctx, handleOf(client), source)
	}}
	return pool.Each(ctx, step, func(int) poolactor.Task {
		return func(ctx context.Context, _ int, m *threadactor.Member) error { return exec(ctx, as(member{m}), source) }
	})
}

// Key returns a target whose calls all go to the same interpreter, for as long as
// that serves, even if another is free. Its Exec is for that interpreter alone.
// Any goroutine may use it.
func (p *Pool) Key(key string) Target { return &routed{p.client, p.client.Key(key)} }

// PoolStats describes a [Pool] at one moment. It is a plain value.
type PoolStats struct {
	// Size is how many interpreters are to serve, and Serving how many do. Spares
	// are ready to, and Starting are on their way. Retiring ones take no more
	// calls, and close once their calls, leases, streams and Objects are done with.
	// Abandoned ones are stuck in this process, with their threads and memory.
	Size, Serving, Spares, Starting, Retiring, Abandoned int
	// InFlight counts the accepted calls and the leases, and Queued those of them
	// that wait for any interpreter to be free.
	InFlight, Queued int
	// Recycled counts the interpreters that reached MaxCalls or MaxAge, and Lost
	// those that died or got stuck.
	Recycled, Lost int
	// LastError is why one was last lost or failed to start, or nil.
	LastError error
}

// Stats describes the pool, without waiting for anything.
func (p *Pool) Stats() PoolStats { return PoolStats(p.client.Stats()) }

// Close refuses new work, waits for accepted calls and unreleased leases, and
// closes the interpreters. It starts no more of them. It returns [ErrStuck] if any
// are abandoned, treats ctx as [Interpreter.Close] does, and may be called again.
func (p *Pool) Close(ctx context.Context) error { return p.client.Close(ctx) }
