package tests

// Go code that Python has called, and that does the worst it can to its thread.

import (
	"context"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func TestGoexitUnwindsPythonAndLeavesTheThreadSound(t *testing.T) {
	ctx, in := hostWith(t, map[string]any{
		"exit":   runtime.Goexit,
		"nested": func(ctx context.Context) error { return pyhost.Caller(ctx).Exec(ctx, "guarded(host.exit)") },
	}, `
import sys, threading
lock, local, cleaned = threading.Lock(), threading.local(), 0
local.kept = 'kept'
def guarded(function, *args):
    global cleaned
    try: sorted([0], key=lambda _: function(*args))
    finally: cleaned += 1
def locked(*args):
    with lock: guarded(*args)
def stubborn():
    for _ in range(3):
        try: host.exit()
        except BaseException: pass`)
	require.NoError(t, in.AddAuditHook(ctx, func(pyhost.AuditEvent) error { runtime.Goexit(); return nil }, "app.exit"))
	locked, exit := eval[*pyhost.Object](t, in, "locked"), eval[*pyhost.Object](t, in, "host.exit")
	for name, call := range map[string]func() error{
		"function": func() error { return in.Exec(ctx, "locked(host.exit)") },
		"hook":     func() error { return in.Exec(ctx, "locked(sys.audit, 'app.exit')") },
		"nested":   func() error { return in.Exec(ctx, "locked(host.nested)") },
		"cargo":    func() error { _, err := pyhost.Call[any](ctx, in, "locked", exit); return err },
		"object":   func() error { _, err := pyhost.Invoke[any](ctx, locked, exit); return err },
		"stubborn": func() error { return in.Exec(ctx, "guarded(stubborn)") },
		"plain":    func() error { _, err := pyhost.Call[any](ctx, in, "stubborn"); return err },
	} {
		for range 2 {
			before := eval[int](t, in, "cleaned")
			err := call()
			assert.ErrorIs(t, err, pyhost.ErrMayHaveRun, name)
			assert.ErrorContains(t, err, "Goexit", name)
			assert.Equal(t, []any{false, "kept"}, eval[[]any](t, in, "[lock.locked(), local.kept]"), name)
			assert.Equal(t, name != "plain", eval[int](t, in, "cleaned") > before, name)
		}
	}
}

func TestGoexitEndsAGoroutineThatIsAThread(t *testing.T) {
	ctx, in := hostWith(t, map[string]any{"exit": runtime.Goexit}, "")
	var wg sync.WaitGroup
	wg.Go(func() {
		th := ensure(t, in)
		defer release(t, th)
		t.Error("it has returned:", th.Exec(ctx, "try: host.exit()\nfinally: cleaned = True"))
	})
	wg.Wait()
	assert.True(t, eval[bool](t, in, "cleaned"))
}

func TestGoexitInAPendingCallEndsOnlyTheCallThatItInterrupts(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{Pending: pyhost.PendingConfig{OnError: func(error) {}}})
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: "import threading, time"})
	for _, busy := range []string{"while True: pass", "time.sleep(1000)", "threading.Event().wait()"} {
		started := newPipe(t)
		done := async(func() error { return in.Exec(ctx, started.pySend(".")+"\n"+busy) })
		started.wait()
		require.NoError(t, rt.Pending().Add(ctx, func(*pyhost.Thread) error { runtime.Goexit(); return nil }))
		assert.ErrorContains(t, <-done, "Goexit", busy)
		running := keepBusy(t, rt, in)
		assert.Equal(t, 1, eval[int](t, rt.Pending(), "1"), "pending calls still interrupt")
		running.stop(t)
	}
}

func TestUnlockOSThreadLeavesTheThreadInPlace(t *testing.T) {
	unlock := func() {
		runtime.UnlockOSThread()
		runtime.Gosched()
	}
	ctx, in := hostWith(t, map[string]any{"unlock": unlock}, "import threading")
	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		thread := eval[int](t, target, "threading.get_native_id()")
		for range 600 {
			require.NoError(t, target.Exec(ctx, "host.unlock()"))
			require.NoError(t, pyhost.Do(ctx, target, func(*pyhost.Thread) error { unlock(); return nil }))
			require.NoError(t, <-async(func() error { return nil })) // which would let the goroutine move
			require.Equal(t, thread, eval[int](t, target, "threading.get_native_id()"))
		}
	})
}
