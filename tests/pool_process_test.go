package tests

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

const faultySource = `
import ctypes, host, os, signal
host.born(os.getpid())
def work(n):
    host.ran(n)
    return -n
def killed(n):
    host.ran(n)
    os.kill(os.getpid(), signal.SIGKILL)
def segfault(n):
    host.ran(n)
    ctypes.string_at(0)
def hoard(n):
    host.ran(n)
    kept = []
    while True: kept.append(b'x' * (1 << 20))
`

func TestPoolOfChildrenUnderLoadWhileTheyDie(t *testing.T) {
	const callers, faultsEach = 6, 3
	var pids, runs sync.Map
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 3, Spares: 1, Interpreter: pyhost.InterpreterConfig{
		Placement: pyhost.Process, Process: pyhost.ProcessConfig{MemoryLimit: 400 << 20}, Setup: faultySource,
		Modules: []pyhost.Module{{Name: "host", Members: map[string]any{
			"born": func(pid int) { pids.Store(pid, nil) },
			"ran": func(n int64) {
				_, again := runs.Swap(n, nil)
				assert.False(t, again, "call %d was repeated", n)
			},
		}}},
	}})

	var last, answered, casualties atomic.Int64
	var stop atomic.Bool
	var load sync.WaitGroup
	defer load.Wait()
	defer stop.Store(true)
	for caller := range callers {
		load.Go(func() {
			for !stop.Load() {
				n, target := last.Add(1), pyhost.Target(pool)
				if caller%2 == 0 {
					target = pool.Key(strconv.FormatInt(n, 10))
				}
				got, err := pyhost.Call[int64](ctx, target, "work", n)
				_, ran := runs.Load(n)
				if _, crashed := errors.AsType[*pyhost.CrashError](err); crashed {
					casualties.Add(1)
					assert.True(t, errors.Is(err, pyhost.ErrMayHaveRun) || !ran, "%v", err)
				} else if assert.NoError(t, err) && assert.True(t, ran && got == -n) {
					answered.Add(1)
				} else {
					return
				}
			}
		})
	}

	crash := func(function string) *pyhost.CrashError {
		_, err := pyhost.Call[any](ctx, pool, function, last.Add(1))
		require.ErrorIs(t, err, pyhost.ErrMayHaveRun)
		crash, ok := errors.AsType[*pyhost.CrashError](err)
		require.True(t, ok, "%v", err)
		return crash
	}
	for round := 1; round <= faultsEach; round++ {
		assert.EqualValues(t, syscall.SIGKILL, crash("killed").Signal)
		assert.EqualValues(t, syscall.SIGSEGV, crash("segfault").Signal)
		require.ErrorIs(t, crash("hoard"), pyhost.ErrMemoryLimit)
		// From outside, in the middle of whatever it is doing.
		require.NoError(t, syscall.Kill(eval[int](t, pool, "os.getpid()"), syscall.SIGKILL))
		awaitStats(t, pool, func(s pyhost.PoolStats) bool { return s.Lost == 4*round && s.Serving == 3 })
	}
	stop.Store(true)
	load.Wait()

	assert.Equal(t, last.Load(), answered.Load()+casualties.Load()+3*faultsEach)
	assert.LessOrEqual(t, casualties.Load(), int64(faultsEach), "only a call that was running is lost with a child")
	assert.Positive(t, answered.Load())
	assert.Zero(t, pool.Stats().Abandoned)
	require.NoError(t, pool.Close(ctx))
	for pid := range pids.Range {
		_, err := os.Stat(filepath.Join("/proc", strconv.Itoa(pid.(int))))
		assert.ErrorIs(t, err, os.ErrNotExist, "child %d is left", pid)
	}
}

func TestPoolNeverAbandonsAStuckChild(t *testing.T) {
	// Either the child's own limit or the pool's comes first.
	for _, killAfter := range []time.Duration{20 * time.Millisecond, time.Second} {
		t.Run(killAfter.String(), func(t *testing.T) {
			ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 1, StuckAfter: 300 * time.Millisecond, MaxAbandoned: -1, Interpreter: pyhost.InterpreterConfig{
				Placement: pyhost.Process, Process: pyhost.ProcessConfig{KillAfter: killAfter},
			}})
			short, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
			defer cancel()
			// Unlike a regular expression, this does not look for signals.
			_, err := pyhost.Eval[int](short, pool, "sum(range(1 << 60))")
			require.ErrorIs(t, err, pyhost.ErrMayHaveRun)
			assert.Equal(t, 2, eval[int](t, pool, "1 + 1"))
			stats := pool.Stats()
			require.ErrorIs(t, stats.LastError, pyhost.ErrStuck)
			assert.Equal(t, [2]int{1, 0}, [2]int{stats.Lost, stats.Abandoned})
			require.NoError(t, pool.Close(ctx))
		})
	}
}

func TestPoolFlushesItsMembersOutput(t *testing.T) {
	var out strings.Builder
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 2, Interpreter: pyhost.InterpreterConfig{Stdout: &out}})
	require.NoError(t, pool.Exec(ctx, "print('x', end='')"))
	require.NoError(t, pool.Close(ctx))
	assert.Equal(t, 2, strings.Count(out.String(), "x"))
}

func TestPoolsOfChildrenBehaveAlike(t *testing.T) {
	placement = pyhost.Process
	defer func() { placement = pyhost.Subinterpreter }()
	t.Run("broadcast", TestPoolBroadcast)
	t.Run("objects", TestPoolStreamsAndObjectsOutlastTheirMembersService)
	t.Run("coroutines", TestPoolSpreadsCoroutines)
	t.Run("calling back", TestPoolGoFunctionsCallTheirOwnBusyPool)
	t.Run("map", TestPoolMap)
}
