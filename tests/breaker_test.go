package tests

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func TestPauseHoldsBackAllWork(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in, other := open(t, rt, pyhost.InterpreterConfig{Threads: 2}), open(t, rt, pyhost.InterpreterConfig{})
		busy := keepBusy(t, rt, in)
		stopped := func(in *pyhost.Interpreter) {
			t.Helper()
			steps := busy.steps.Load()
			for _, err := range []error{pyhost.Do(briefly(t), in, nothing), pyhost.Do(briefly(t), in.Pending(), nothing), holding(briefly(t), in, nothing)} {
				assert.ErrorIs(t, err, pyhost.ErrNotRun)
			}
			assert.Equal(t, steps, busy.steps.Load())
		}
		resumeOne, err := in.Pause(ctx)
		require.NoError(t, err)
		stopped(in)
		assert.NoError(t, pyhost.Do(ctx, other, nothing))

		resumeAll, err := rt.Pause(ctx)
		require.NoError(t, err)
		resumeOne()
		resumeOne()
		stopped(in)
		stopped(other)
		if late, err := rt.NewInterpreter(briefly(t), pyhost.InterpreterConfig{}); err == nil { // it need not get that far
			stopped(late)
		}
		resumeAll()
		assert.NoError(t, errors.Join(pyhost.Do(ctx, in, nothing), pyhost.Do(ctx, in.Pending(), nothing), holding(ctx, other, nothing)))
		busy.stop(t)
	})
}

func TestPauseStopsPythonsOwnThreads(t *testing.T) {
	ctx, in := host(t, `
import threading, time
go, longest = True, 0
def watch():
    global longest
    last = time.monotonic()
    while go:
        last, longest = (now := time.monotonic()), max(longest, now - last)
    longest = max(longest, time.monotonic() - last)
thread = threading.Thread(target=watch)
thread.start()
`)
	resume, err := in.Pause(ctx)
	require.NoError(t, err)
	for range 10 { // 0.3 s
		require.Error(t, in.Exec(briefly(t), "pass"))
	}
	resume()
	assert.GreaterOrEqual(t, eval[float64](t, in, "globals().update(go=False) or thread.join() or longest"), 0.3)
}

func TestPauseEndsWithItsContext(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{})
		th := ensure(t, in)
		_, err := in.Pause(ctx)
		assert.ErrorContains(t, err, "has a Thread")
		assert.ErrorIs(t, <-async(func() error { _, err := rt.Pause(briefly(t)); return err }), context.DeadlineExceeded)
		release(t, th)
		assert.NoError(t, pyhost.Do(ctx, in, nothing), "the pause is undone")
		require.NoError(t, in.Close(ctx))
		_, err = in.Pause(ctx)
		assert.ErrorIs(t, err, pyhost.ErrClosed)
	})
}

func TestRaiseReachesOneThread(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{Threads: 2})
		spared, target := keepBusy(t, rt, in), keepBusy(t, rt, in)
		assert.ErrorContains(t, in.Raise(ctx, 1<<60, "ValueError"), "no thread")
		if rt.Engine() == pyhost.CPython {
			for _, class := range []string{"len", "Nonsense", "a:", ""} {
				assert.ErrorContains(t, in.Raise(ctx, target.thread, class), "does not name an exception class")
			}
		}
		require.NoError(t, in.Raise(ctx, target.thread, "ValueError"))
		assert.Equal(t, "ValueError", exception(t, <-target.done).Type)
		spared.stop(t)
	})
}

func TestSignalReachesTheMainThread(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	assert.ErrorContains(t, rt.Signal(ctx, syscall.SIGUSR1), "no handler")
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: `
import signal, threading
def handler(number, frame):
    raise OSError(signal.Signals(number).name, threading.current_thread().name)
signal.signal(signal.SIGUSR1, handler)
`})
	const want = "OSError: [Errno SIGUSR1] MainThread"
	assert.EqualError(t, rt.Signal(ctx, syscall.SIGUSR1), want, "when it is idle")
	busy := keepBusy(t, rt, in)
	require.NoError(t, rt.Signal(ctx, syscall.SIGUSR1))
	assert.EqualError(t, <-busy.done, want, "when it is busy")
}

func TestCollectRunsInBusyPython(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Setup: `
import gc, weakref
gc.disable()
class Cycle: pass
cycle = Cycle(); cycle.me = cycle
ref = weakref.ref(cycle); del cycle
`})
	busy := keepBusy(t, rt, in)
	assert.False(t, eval[bool](t, in.Pending(), "ref() is None"))
	require.NoError(t, in.Collect(ctx))
	assert.True(t, eval[bool](t, in.Pending(), "ref() is None"))
	busy.stop(t)
}

func TestOneCheckpointHandlesEverythingInCPythonsOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var order []string
		note := func(what string) pyhost.PendingCall {
			return func(*pyhost.Thread) error { order = append(order, what); return nil }
		}
		ctx, rt := start(t, pyhost.Config{Engine: pyhost.Bare, Bare: pyhost.BareConfig{
			Signal:  func(th *pyhost.Thread, sig os.Signal) error { return note(sig.String())(th) },
			Collect: note("collection"),
		}})
		in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
		id, check := make(chan uint64), make(chan struct{})
		done := async(func() error {
			return pyhost.Do(ctx, in, func(th *pyhost.Thread) error {
				id <- th.ID()
				<-check
				err := th.Checkpoint(ctx)
				order = append(order, err.Error())
				return nil
			})
		})
		thread := <-id
		var requests []<-chan error
		for _, request := range []func() error{
			func() error { return in.Raise(ctx, thread, "Exception") },
			func() error { return holding(ctx, in, note("another thread")) },
			func() error { return in.Collect(ctx) },
			func() error { return rt.AddPendingCall(ctx, note("main thread's call")) },
			func() error { return in.AddPendingCall(ctx, note("interpreter's call")) },
			func() error { return rt.Signal(ctx, os.Interrupt) },
		} {
			requests = append(requests, async(request))
			synctest.Wait()
		}
		time.Sleep(10 * time.Millisecond) // on the bubble's clock: past the switch interval
		close(check)
		for _, request := range append(requests, done) {
			require.NoError(t, <-request)
		}
		assert.Equal(t, []string{"interrupt", "interpreter's call", "main thread's call", "collection", "another thread", "Exception"}, order)
	})
}
