package tests

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

func TestOneHolderAtATime(t *testing.T) {
	onBothEnginesWith(t, withGIL(), func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		// All three have the main interpreter's GIL.
		sharing := []*pyhost.Interpreter{
			open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Threads: 2}),
			open(t, rt, pyhost.InterpreterConfig{SharedGIL: true, Threads: 2}),
			open(t, rt, pyhost.InterpreterConfig{SharedGIL: true}),
		}
		var holders, turns atomic.Int32
		turn := func(th *pyhost.Thread) error {
			for range 2 {
				others := holders.Add(1) - 1
				runtime.Gosched()
				if holders.Add(-1); others != 0 {
					return errors.New("two holders")
				}
				if err := th.AllowThreads(ctx, func() error { return th.Checkpoint(ctx) }); err != nil {
					return err
				}
			}
			turns.Add(1)
			return nil
		}
		var group errgroup.Group
		for i := range 600 {
			in := sharing[i%3]
			group.Go(func() error { return holding(ctx, in, turn) })
			group.Go(func() error { return pyhost.Do(ctx, in, turn) })
		}
		require.NoError(t, group.Wait())
		assert.EqualValues(t, 1200, turns.Load())
	})
}

func TestOwnGILsAreIndependent(t *testing.T) {
	onBothEnginesWith(t, withGIL(), func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		own, shared := open(t, rt, pyhost.InterpreterConfig{}), open(t, rt, pyhost.InterpreterConfig{SharedGIL: true})
		th, err := rt.Ensure(ctx)
		require.NoError(t, err)
		defer release(t, th)
		assert.NoError(t, <-async(func() error { return holding(ctx, own, nothing) }))
		assert.ErrorIs(t, <-async(func() error { return holding(briefly(t), shared, nothing) }), context.DeadlineExceeded)
	})
}

func TestWaitersWithdraw(t *testing.T) {
	onBothEnginesWith(t, withGIL(), func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{})
		th := ensure(t, in)
		for _, wait := range []func() error{
			func() error { return holding(briefly(t), in, nothing) },
			func() error { return pyhost.Do(briefly(t), in, nothing) },
			func() error { return holding(briefly(t), in, nothing) },
		} {
			err := <-async(wait)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
			assert.ErrorIs(t, err, pyhost.ErrNotRun)
		}
		release(t, th)
		assert.NoError(t, holding(ctx, in, nothing), "no grant is lost")
	})
}

func TestWaiterWithdrawsFromACLoop(t *testing.T) {
	ctx, rt := start(t, withGIL())
	in := open(t, rt, pyhost.InterpreterConfig{Setup: "import ctypes"})
	started, blocker := newPipe(t), newPipe(t)
	require.NoError(t, in.Exec(ctx, "libc = ctypes.PyDLL(None)")) // its calls keep the GIL
	done := async(func() error {
		_, err := pyhost.Call[any](ctx, in, "builtins:exec", "from __main__ import *; libc.write(w, b'.', 1); libc.read(r, ctypes.create_string_buffer(1), 1)",
			map[string]uintptr{"w": started.w.Fd(), "r": blocker.r.Fd()})
		return err
	})
	started.wait()
	assert.ErrorIs(t, holding(briefly(t), in, nothing), context.DeadlineExceeded)
	blocker.send()
	require.NoError(t, <-done)
}

func TestGrantsAreFirstInFirstOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, rt := start(t, pyhost.Config{Engine: pyhost.Bare})
		in := open(t, rt, pyhost.InterpreterConfig{})
		th := ensure(t, in)
		var order []int
		var group errgroup.Group
		for i := range 8 {
			group.Go(func() error {
				return holding(ctx, in, func(*pyhost.Thread) error { order = append(order, i); return nil })
			})
			synctest.Wait()
		}
		release(t, th)
		require.NoError(t, group.Wait())
		assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 6, 7}, order)
	})
}

func TestDropRequestComesAfterTheSwitchInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, rt := start(t, pyhost.Config{Engine: pyhost.Bare, SwitchInterval: 7 * time.Millisecond})
		in := open(t, rt, pyhost.InterpreterConfig{})
		th := ensure(t, in)
		defer release(t, th)
		began, waited := time.Now(), time.Duration(0)
		done := async(func() error {
			return holding(ctx, in, func(*pyhost.Thread) error { waited = time.Since(began); return nil })
		})
		for waited == 0 {
			time.Sleep(time.Millisecond) // on the bubble's clock: a step of an eval loop
			synctest.Wait()
			require.NoError(t, th.Checkpoint(ctx))
		}
		require.NoError(t, <-done)
		assert.Equal(t, 7*time.Millisecond, waited)
	})
}

func TestBusyHoldersLetOthersIn(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{SwitchInterval: 2 * time.Millisecond})
	in := open(t, rt, pyhost.InterpreterConfig{Setup: "import sys, threading"})
	assert.InDelta(t, 0.002, eval[float64](t, in, "sys.getswitchinterval()"), 1e-6)
	for name, step := range map[string]func(th *pyhost.Thread) error{
		"Python loop": func(th *pyhost.Thread) error { return th.Exec(ctx, "while not stop: pass") },
		"C functions": func(th *pyhost.Thread) error { _, err := pyhost.Call[int](ctx, th, "builtins:abs", 1); return err },
		"Go loop":     func(th *pyhost.Thread) error { return th.Checkpoint(ctx) },
	} {
		for _, other := range []func() error{
			func() error { return in.Exec(ctx, "stop = True") },
			func() error {
				return holding(ctx, in, func(th *pyhost.Thread) error { return th.Exec(ctx, "stop = True") })
			},
		} {
			th := ensure(t, in)
			require.NoError(t, th.Exec(ctx, "stop = False"))
			done := async(other)
			for len(done) == 0 {
				require.NoError(t, step(th), name)
			}
			release(t, th)
			require.NoError(t, <-done, name)
		}
	}
}

// No call can return until all of them are blocked at once.
func TestBlockingIOOverlaps(t *testing.T) {
	const threads = 8
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Threads: threads, Setup: "import threading; barrier = threading.Barrier(16)"})
	meet := func(target pyhost.Target) error {
		_, err := pyhost.Call[int](ctx, target, "barrier.wait", 50)
		return err
	}
	for range 20 {
		var group errgroup.Group
		for range threads {
			group.Go(func() error { return meet(in) })
			group.Go(func() error { return holding(ctx, in, func(th *pyhost.Thread) error { return meet(th) }) })
		}
		require.NoError(t, group.Wait())
	}
}

func TestPythonThreadsRunWhileTheInterpreterIsIdle(t *testing.T) {
	ctx, in := host(t, "import threading")
	ping, pong := newPipe(t), newPipe(t)
	require.NoError(t, in.Exec(ctx, "threading.Thread(target=lambda: ("+ping.pyWait()+", "+pong.pySend(".")+")).start()"))
	ping.send()
	pong.wait()
	assert.NoError(t, in.Close(ctx))
}

func TestCheckpointEndsWithItsContext(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{})
		th := ensure(t, in)
		defer release(t, th)
		waiting, cancel := context.WithCancel(ctx)
		give := make(chan struct{})
		rival := async(func() error {
			return pyhost.Do(ctx, in, func(*pyhost.Thread) error { cancel(); <-give; return nil })
		})
		var err error
		for err == nil {
			err = th.Checkpoint(waiting)
		}
		assert.ErrorIs(t, err, context.Canceled)
		close(give)
		require.NoError(t, <-rival)
	})
}
