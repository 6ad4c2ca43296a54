package tests

// Pending calls, pauses and signals getting in each other's way.

import (
	"context"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func TestEnsureRacingAPauseKeepsItsContext(t *testing.T) {
	ctx, in := host(t, "")
	returned, stop := make(chan struct{}), make(chan struct{})
	done := async(func() error {
		for {
			short, cancel := context.WithTimeout(ctx, time.Millisecond)
			if th, err := in.Ensure(short); err == nil {
				_ = th.Release()
			}
			cancel()
			select {
			case returned <- struct{}{}:
			case <-stop:
				return nil
			default:
			}
		}
	})
	for range 400 {
		resume, err := in.Pause(ctx)
		require.NoError(t, err)
		select {
		case <-returned:
		case <-ctx.Done():
			t.Error("Ensure is waiting for the pause to end")
		}
		resume()
	}
	close(stop)
	<-done
}

func TestCancellationGetsPastTwoPendingCalls(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	started := newPipe(t)
	loop := func(target pyhost.Target) <-chan error {
		defer started.wait()
		return async(func() error { return target.Exec(running, started.pySend(".")+"\nwhile True: pass") })
	}
	all := []<-chan error{loop(in.Pending()), loop(in), loop(rt.Pending())}
	cancel()
	for _, done := range all {
		assert.ErrorIs(t, <-done, context.Canceled)
	}
	assert.Equal(t, 1, eval[int](t, in, "1"))
}

func TestPendingCallCannotOutliveItsCancellation(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
	busy, started := keepBusy(t, rt, in), newPipe(t)
	err := rt.Pending().Exec(started.cancelOnEvent(ctx),
		"once = True\nwhile True:\n  try:\n    once = once and "+started.pySend(".")+" and None\n    while True: pass\n  except: pass")
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, eval[int](t, rt.Pending(), "1"))
	busy.stop(t)
}

func TestFloodLetsPythonBackFromIO(t *testing.T) {
	ctx, in := host(t, "import time")
	var calls atomic.Int64
	flooding, stop := context.WithCancel(ctx)
	done := async(func() (err error) {
		for err == nil {
			err = in.AddPendingCall(flooding, func(*pyhost.Thread) error {
				for end := time.Now().Add(time.Millisecond); flooding.Err() == nil && time.Now().Before(end); {
					runtime.KeepAlive(end)
				}
				calls.Add(1)
				return nil
			})
		}
		return nil
	})
	const turns = 20
	require.NoError(t, in.Exec(ctx, "for _ in range(20): time.sleep(0.005)"))
	assert.Less(t, calls.Load(), int64(100*turns), "calls run for each turn that Python got")
	stop()
	<-done
}

func TestSignalSaysTrulyWhetherItRan(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: `
import signal
seen = []
signal.signal(signal.SIGUSR1, lambda number, frame: seen.append(number))`})
	err := pyhost.Do(ctx, in.Pending(), func(*pyhost.Thread) error { return rt.Signal(ctx, syscall.SIGUSR1) })
	assert.ErrorIs(t, err, pyhost.ErrNotRun)
	assert.Equal(t, 0, eval[int](t, in, "len(seen)"))

	started, blocker := newPipe(t), newPipe(t)
	done := async(func() error { return in.Exec(ctx, started.pySendThenWait(blocker)) })
	started.wait()
	leaving, leave := context.WithCancel(ctx)
	signalled := async(func() error { return rt.Signal(leaving, syscall.SIGUSR1) })
	awaitSnapshot(t, rt, func(s pyhost.Snapshot) bool { return s.Interpreters[0].PendingCalls > 0 })
	leave()
	assert.ErrorIs(t, <-signalled, pyhost.ErrMayHaveRun)
	blocker.send()
	require.NoError(t, <-done)
	assert.Equal(t, 1, eval[int](t, in, "len(seen)"))
}

func TestGoexitInOneQueueLeavesTheOthersServed(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	handler, reported := errorLog()
	in := open(t, rt, pyhost.InterpreterConfig{Pending: handler})
	resume, err := in.Pause(ctx)
	require.NoError(t, err)
	exited := async(func() error {
		return pyhost.Do(ctx, in.Pending(), func(*pyhost.Thread) error { runtime.Goexit(); return nil })
	})
	collected := async(func() error { return in.Collect(ctx) })
	awaitSnapshot(t, rt, func(s pyhost.Snapshot) bool { return s.Interpreters[0].PendingCalls == 2 })
	resume()
	assert.ErrorContains(t, <-exited, "Goexit")
	assert.NoError(t, <-collected)
	require.NoError(t, in.Close(ctx))
	assert.Empty(t, reported, "the waiter has had the answer")
}

func TestClosingTheMainPlacementEndsItsPause(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
	_, err := in.Pause(ctx)
	require.NoError(t, err)
	require.NoError(t, in.AddPendingCall(ctx, func(th *pyhost.Thread) error { return th.Exec(ctx, "ran = True") }))
	require.NoError(t, in.Close(ctx))
	assert.True(t, eval[bool](t, open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main}), "ran"))
}

func TestPendingCallCannotWaitToInterruptItsOwnThread(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
	busy := keepBusy(t, rt, in)
	err := pyhost.Do(ctx, rt.Pending(), func(*pyhost.Thread) error { return in.Interrupt(ctx) })
	assert.ErrorIs(t, err, pyhost.ErrNotRun)
	assert.NoError(t, ctx.Err())
	busy.stop(t)
}
