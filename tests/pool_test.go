package tests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

const poolSource = `
import _interpreters, os
def who(*_): return _interpreters.get_current()[0] or os.getpid()
def add(a, b): return a + b
def call(f, *args): return f(*args)
def count(n): yield from range(n)
`

func versioned(n int) pyhost.InterpreterConfig {
	return pyhost.InterpreterConfig{Placement: placement, Setup: poolSource + fmt.Sprintf("def version(): return %d", n)}
}

func openPool(t *testing.T, cfg pyhost.PoolConfig) (context.Context, *pyhost.Runtime, *pyhost.Pool) {
	t.Helper()
	ctx, rt := start(t, pyhost.Config{})
	cfg.Interpreter.Setup = versioned(1).Setup + "\n" + cfg.Interpreter.Setup
	cfg.Interpreter.Placement = max(cfg.Interpreter.Placement, placement)
	pool, err := rt.NewPool(ctx, cfg)
	require.NoError(t, err)
	return ctx, rt, pool
}

// awaitStats is for states that announce themselves in no other way.
func awaitStats(t *testing.T, pool *pyhost.Pool, reached func(pyhost.PoolStats) bool) {
	t.Helper()
	require.Eventually(t, func() bool { return reached(pool.Stats()) }, time.Minute, time.Millisecond)
}

// occupy keeps one of target's threads busy until free is called.
func occupy(t *testing.T, ctx context.Context, target pyhost.Target) (free func()) {
	t.Helper()
	began, release := make(chan struct{}), make(chan struct{})
	done := async(func() error {
		return pyhost.Do(ctx, target, func(*pyhost.Thread) error {
			close(began)
			<-release
			return nil
		})
	})
	<-began
	return func() {
		close(release)
		require.NoError(t, <-done)
	}
}

func TestPoolZeroConfigAndBadConfigs(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	pool, err := rt.NewPool(ctx, pyhost.PoolConfig{})
	require.NoError(t, err)
	assert.Equal(t, 2, eval[int](t, pool, "1 + 1"))
	require.Error(t, pool.Resize(ctx, 0))
	require.NoError(t, pool.Close(ctx))
	require.NoError(t, pool.Close(ctx))
	for _, err := range []error{pool.Exec(ctx, ""), pool.Key("k").Exec(ctx, ""), pool.Resize(ctx, 1), pool.Reload(ctx, versioned(2))} {
		require.ErrorIs(t, err, pyhost.ErrClosed)
	}

	for _, cfg := range []pyhost.PoolConfig{
		{Size: -1}, {Spares: 1 << 20}, {MaxCalls: -1}, {MaxAge: -1},
		{Interpreter: pyhost.InterpreterConfig{Placement: pyhost.Main}},
		{Interpreter: pyhost.InterpreterConfig{Threads: -1}},
		{Size: 3, Interpreter: pyhost.InterpreterConfig{Setup: "1 / 0"}},
	} {
		_, err := rt.NewPool(ctx, cfg)
		require.Error(t, err, "%+v", cfg)
	}
	left, err := rt.Interpreters(ctx)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestPoolShortCallsPassALongOne(t *testing.T) {
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 2})
	for range 20 {
		free := occupy(t, ctx, pool)
		for range 20 {
			assert.Equal(t, 3, eval[int](t, pool, "add(1, 2)"))
		}
		free()
	}
}

func TestPoolCallsPassAMemberWhoseGILIsHeld(t *testing.T) {
	ctx, rt := start(t, withGIL())
	pool, err := rt.NewPool(ctx, pyhost.PoolConfig{Size: 2, Interpreter: pyhost.InterpreterConfig{Setup: "import _interpreters\ndef who(): return _interpreters.get_current()[0]"}})
	require.NoError(t, err)
	members, err := rt.Interpreters(ctx)
	require.NoError(t, err)
	for _, in := range members {
		th := ensure(t, in)
		require.NoError(t, <-async(func() error {
			for range 50 {
				if id, err := pyhost.Call[int64](ctx, pool, "who"); err != nil || id == in.ID() {
					return fmt.Errorf("interpreter %d: %w", id, err)
				}
				time.Sleep(200 * time.Microsecond) // so that the other worker falls asleep
			}
			return nil
		}))
		release(t, th)
	}
}

func TestPoolKeys(t *testing.T) {
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 3})
	homes := func() (ids []int) {
		for key := range 100 {
			ids = append(ids, eval[int](t, pool.Key(strconv.Itoa(key)), "who()"))
		}
		return ids
	}
	before := homes()
	assert.Equal(t, before, homes())
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(before))), 3)

	require.NoError(t, pool.Resize(ctx, 4))
	for key, id := range homes() {
		assert.True(t, id == before[key] || !slices.Contains(before, id), "a key moves only to the new member")
	}
	require.NoError(t, pool.Resize(ctx, 3))
	assert.Equal(t, before, homes())
}

func TestPoolExecReachesPresentAndFutureMembers(t *testing.T) {
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 2, Spares: 1, MaxCalls: 1})
	require.NoError(t, pool.Exec(ctx, "n = 0"))
	for i := 1; i <= 4; i++ {
		require.NoError(t, pool.Exec(ctx, "n += 1"))
		require.Error(t, pool.Exec(ctx, "1 / 0"))
		for range 3 {
			assert.Equal(t, i, eval[int](t, pool, "n"))
		}
	}
	require.NoError(t, pool.Reload(ctx, versioned(2)))
	assert.False(t, eval[bool](t, pool, "'n' in globals()"))
}

func TestPoolBroadcast(t *testing.T) {
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 3, Spares: 1})
	lease, err := pool.Lease(ctx)
	require.NoError(t, err)
	defer lease.Release()
	ids, err := pyhost.Broadcast[int](ctx, pool, "who")
	require.NoError(t, err)
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(ids))), 3)

	require.NoError(t, lease.Exec(ctx, "del add"))
	sums, err := pyhost.Broadcast[int](ctx, pool, "add", 1, 2)
	require.ErrorContains(t, err, "add")
	assert.ElementsMatch(t, []int{3, 3, 0}, sums)
}

func TestPoolReloadFailsNoCall(t *testing.T) {
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 2, MaxCalls: 500})
	bound, err := pyhost.Bind[func(context.Context) (int, error)](ctx, pool, "version")
	require.NoError(t, err)
	_, err = pyhost.Bind[func(context.Context, int) error](ctx, pool, "version")
	require.ErrorContains(t, err, "cannot bind")

	var live atomic.Int64
	var stop atomic.Bool
	var callers errgroup.Group
	for _, version := range []func(context.Context) (int, error){
		bound,
		func(ctx context.Context) (int, error) { return pyhost.Call[int](ctx, pool.Key("k"), "version") },
		func(ctx context.Context) (int, error) {
			lease, err := pool.Lease(ctx)
			if err != nil {
				return 0, err
			}
			defer lease.Release()
			return pyhost.Call[int](ctx, lease, "version")
		},
		func(ctx context.Context) (int, error) {
			f, err := pyhost.Eval[*pyhost.Object](ctx, pool, "version")
			if err != nil {
				return 0, err
			}
			defer func() { _ = f.Close() }()
			return pyhost.Call[int](ctx, pool, "call", f)
		},
	} {
		callers.Go(func() error {
			for !stop.Load() {
				least := live.Load()
				if got, err := version(ctx); err != nil || int64(got) < least {
					return fmt.Errorf("version %d after %d: %w", got, least, err)
				}
			}
			return nil
		})
	}
	for n := 2; n <= 6; n++ {
		require.ErrorContains(t, pool.Reload(ctx, pyhost.InterpreterConfig{Setup: "def"}), "SyntaxError")
		require.NoError(t, pool.Reload(ctx, versioned(n)))
		live.Store(int64(n))
	}
	stop.Store(true)
	require.NoError(t, callers.Wait())
	awaitStats(t, pool, func(s pyhost.PoolStats) bool { return s.Retiring == 0 && s.Serving == 2 })
}

func TestPoolStreamsAndObjectsOutlastTheirMembersService(t *testing.T) {
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 1, MaxCalls: 1})
	var got []int
	for n, err := range pyhost.Stream[int](ctx, pool, "count", 3) {
		require.NoError(t, err)
		require.NoError(t, pool.Reload(ctx, versioned(2)))
		got = append(got, n)
	}
	assert.Equal(t, []int{0, 1, 2}, got)

	list, err := pyhost.Eval[*pyhost.Object](ctx, pool, "[who()]")
	require.NoError(t, err)
	other := eval[int](t, pool, "who()")
	awaitStats(t, pool, func(s pyhost.PoolStats) bool { return s.Retiring == 1 })
	home, err := pyhost.Call[int](ctx, pool, "who", list)
	require.NoError(t, err)
	assert.NotEqual(t, other, home)
	ids, err := pyhost.As[[]int](ctx, list)
	require.NoError(t, err)
	assert.Equal(t, []int{home}, ids)
	require.NoError(t, list.Close())
	awaitStats(t, pool, func(s pyhost.PoolStats) bool { return s.Retiring == 0 })
}

func TestPoolSpreadsCoroutines(t *testing.T) {
	const calls = 60
	var arrived sync.WaitGroup
	arrived.Add(calls)
	meet := pyhost.Async(func() { arrived.Done(); arrived.Wait() })
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 3, Interpreter: pyhost.InterpreterConfig{
		Modules: []pyhost.Module{{Name: "host", Members: map[string]any{"meet": meet}}},
		Setup:   "import asyncio, host\nasync def wait():\n    await host.meet()\n    return who()",
	}})
	ids := make([]int, calls)
	var group errgroup.Group
	for i := range ids {
		group.Go(func() (err error) {
			ids[i], err = pyhost.Call[int](ctx, pool, "wait")
			return err
		})
		if i == calls-2 { // all the others are in flight
			awaitStats(t, pool, func(s pyhost.PoolStats) bool { return s.InFlight == i+1 && s.Queued == 0 })
			require.NoError(t, pool.Reload(ctx, pyhost.InterpreterConfig{
				Modules: []pyhost.Module{{Name: "host", Members: map[string]any{"meet": meet}}},
				Setup:   "import host\nasync def wait(): return await host.meet() or 0",
			}))
		}
		time.Sleep(time.Millisecond) // one at a time, which a single worker could keep up with
	}
	require.NoError(t, group.Wait())
	share := map[int]int{}
	for _, id := range ids[:calls-1] {
		share[id]++
	}
	require.Len(t, share, 3)
	for _, n := range share {
		assert.Greater(t, n, calls/10, "%v", share)
	}
}

func TestPoolGoFunctionsCallTheirOwnBusyPool(t *testing.T) {
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 2, MaxInFlight: 2})
	var busy, finished sync.WaitGroup
	busy.Add(2)
	finished.Add(2)
	useAll := func(ctx context.Context) error {
		var errs []error
		note := func(_ any, err error) { errs = append(errs, err) }
		note(pyhost.Call[int](ctx, pool, "add", 1, 2))
		note(pyhost.Broadcast[int](ctx, pool, "who"))
		note(nil, pool.Exec(ctx, "x = 1"))
		for key := range 8 {
			note(pyhost.Call[int](ctx, pool.Key(strconv.Itoa(key)), "who"))
		}
		for n, err := range pyhost.Map[int](ctx, pool, "who", slices.Values(make([]int, 40))) {
			note(n, err)
		}
		for n, err := range pyhost.Map[any](ctx, pool, "time:sleep", slices.Values([]float64{0.01, 60, 60})) {
			note(n, err)
			break
		}
		lease, err := pool.Lease(ctx)
		if err != nil {
			return err
		}
		defer lease.Release()
		note(pyhost.Call[int](ctx, lease, "who"))
		return errors.Join(errs...)
	}
	back := func(ctx context.Context) (int64, error) {
		busy.Done()
		busy.Wait()
		defer finished.Wait()
		defer finished.Done()
		assert.ErrorContains(t, pool.Close(ctx), "would wait for")
		return pyhost.Caller(ctx).ID(), errors.Join(useAll(ctx), <-async(func() error { return useAll(ctx) }))
	}
	var group errgroup.Group
	var ids [2]int
	for i := range ids {
		group.Go(func() (err error) {
			ids[i], err = pyhost.Call[int](ctx, pool, "call", pyhost.Pass(back))
			return err
		})
	}
	require.NoError(t, group.Wait())
	assert.NotEqual(t, ids[0], ids[1])
	require.NoError(t, pyhost.Do(ctx, pool, func(*pyhost.Thread) error { return useAll(ctx) }))
}

func TestPoolMap(t *testing.T) {
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 2, MaxInFlight: 1, Interpreter: pyhost.InterpreterConfig{
		Setup: "import time\ndef parse(b):\n    n = int(b)\n    time.sleep(n % 3 / 1000)\n    return n if n != 7 else 1 / 0",
	}})
	read := 0
	endless := func(yield func([]byte) bool) {
		for buf := []byte(nil); yield(strconv.AppendInt(buf[:0], int64(read), 10)); buf = slices.Grow(buf, 8) {
			read++
		}
	}
	want := 0
	for n, err := range pyhost.Map[int](ctx, pool, "parse", endless) {
		if want == 7 {
			require.ErrorContains(t, err, "ZeroDivisionError")
		} else {
			require.NoError(t, err)
			require.Equal(t, want, n)
		}
		require.Less(t, read-want, 16)
		if want++; want == 200 {
			break
		}
	}
	assert.Zero(t, pool.Stats().InFlight)

	var last error
	cancelled, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, last = range pyhost.Map[int](cancelled, pool, "parse", endless) {
		cancel()
	}
	require.ErrorIs(t, last, context.Canceled)
	for _, last = range pyhost.Map[int](ctx, pool, "parse", endless) {
		require.NoError(t, pool.Close(ctx))
	}
	require.ErrorIs(t, last, pyhost.ErrClosed)
}
