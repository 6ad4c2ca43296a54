package tests

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func TestEnsureNests(t *testing.T) {
	onBothEngines(t, func(t *testing.T, _ context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{})
		for _, order := range [][2]int{{1, 0}, {0, 1}} {
			assert.False(t, in.Held())
			threads := []*pyhost.Thread{ensure(t, in), ensure(t, in)}
			assert.Equal(t, 2, threads[0].Depth())
			assert.NoError(t, <-async(func() error { assert.False(t, in.Held(), "on another goroutine"); return nil }))
			release(t, threads[order[0]])
			assert.True(t, in.Held())
			assert.Equal(t, 1, threads[order[1]].Depth())
			release(t, threads[order[1]])
		}
		assert.False(t, in.Held())
	})
}

func TestEnsureAcrossInterpreters(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	a, b := open(t, rt, pyhost.InterpreterConfig{Setup: "name = 'a'"}), open(t, rt, pyhost.InterpreterConfig{Setup: "name = 'b'"})
	outer, inner := ensure(t, a), ensure(t, b)
	assert.Equal(t, []bool{false, true}, []bool{a.Held(), b.Held()})
	assert.NoError(t, <-async(func() error { return a.Exec(ctx, "pass") }), "a's GIL is free meanwhile")
	for want, targets := range map[string][]pyhost.Target{"a": {outer, a}, "b": {inner, b}} {
		for _, target := range targets {
			assert.Equal(t, want, eval[string](t, target, "name"))
			assert.True(t, b.Held())
		}
	}
	release(t, inner)
	assert.Equal(t, []bool{true, false}, []bool{a.Held(), b.Held()})
	release(t, outer)
}

func TestRuntimeEnsureEntersTheMainInterpreter(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	th, err := rt.Ensure(ctx)
	require.NoError(t, err)
	defer release(t, th)
	assert.Equal(t, 0, eval[int](t, th, "__import__('_interpreters').get_current()[0]"))
	// Starting an interpreter needs the main GIL, which this goroutine gives up while it waits.
	assert.Equal(t, 2.0, eval[float64](t, open(t, rt, pyhost.InterpreterConfig{Setup: "import math"}), "math.sqrt(4)"))
}

func TestThreadMisuseIsAnError(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{})
		th := ensure(t, in)
		uses := []func() error{
			func() error { return th.Exec(ctx, "pass") },
			func() error { _, err := pyhost.Call[int](ctx, th, "f"); return err },
			func() error { return pyhost.Do(ctx, th, nothing) },
			func() error { return th.Checkpoint(ctx) },
			func() error { return th.AllowThreads(ctx, func() error { return nil }) },
			th.Release,
		}
		for _, use := range uses {
			assert.ErrorIs(t, <-async(use), pyhost.ErrWrongGoroutine)
		}
		assert.ErrorContains(t, in.Close(ctx), "still has a Thread")
		assert.ErrorContains(t, rt.Close(ctx), "still has a Thread")
		release(t, th)

		defer release(t, ensure(t, in)) // the same thread state, perhaps, but not the same Thread
		for _, use := range uses {
			assert.ErrorIs(t, use(), pyhost.ErrReleased)
		}
	})
}

func TestAllowThreads(t *testing.T) {
	onBothEnginesWith(t, withGIL(), func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{})
		th := ensure(t, in)
		defer release(t, th)
		blocked := errors.New("from the blocking code")
		assert.Same(t, blocked, th.AllowThreads(ctx, func() error {
			assert.False(t, in.Held())
			assert.NoError(t, <-async(func() error { return holding(ctx, in, nothing) }))
			assert.NoError(t, holding(ctx, in, func(*pyhost.Thread) error { assert.True(t, in.Held()); return nil }))
			assert.False(t, in.Held())
			return blocked
		}))
		assert.True(t, in.Held())

		taken, give := make(chan struct{}), make(chan struct{})
		var rival <-chan error
		err := th.AllowThreads(briefly(t), func() error {
			rival = async(func() error {
				return holding(ctx, in, func(*pyhost.Thread) error { close(taken); <-give; return nil })
			})
			<-taken
			return nil
		})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.False(t, in.Held())
		close(give)
		require.NoError(t, <-rival)
		assert.NoError(t, th.Checkpoint(ctx))
		assert.True(t, in.Held())
	})
}

func TestDoSurvivesItsFunction(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in, other := open(t, rt, pyhost.InterpreterConfig{}), open(t, rt, pyhost.InterpreterConfig{})
		assert.ErrorContains(t, pyhost.Do(ctx, in, func(*pyhost.Thread) error { panic("oops") }), "oops")
		assert.ErrorContains(t, pyhost.Do(ctx, in, func(*pyhost.Thread) error { runtime.Goexit(); return nil }), "Goexit")
		assert.ErrorContains(t, pyhost.Do(ctx, in, (*pyhost.Thread).Release), "lent")
		assert.ErrorContains(t, holding(ctx, in, func(th *pyhost.Thread) error {
			return pyhost.Do(ctx, th, func(*pyhost.Thread) error { return th.Release() })
		}), "lent")
		assert.NoError(t, pyhost.Do(ctx, in, func(*pyhost.Thread) error { return pyhost.Do(ctx, in, nothing) }), "re-entry")

		var kept *pyhost.Thread
		assert.NoError(t, pyhost.Do(ctx, in, func(th *pyhost.Thread) error {
			kept = th
			_, err := other.Ensure(ctx) // and no Release
			return err
		}))
		assert.ErrorIs(t, pyhost.Do(ctx, in, func(*pyhost.Thread) error { return kept.Checkpoint(ctx) }), pyhost.ErrReleased)
		assert.NoError(t, holding(ctx, other, nothing))
	})
}

func TestThreadStatesAreReused(t *testing.T) {
	_, in := host(t, "import threading; local = threading.local()")
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, want := range perBuild([]int{1, 2, 3}, []int{1, 1, 1}) {
		th := ensure(t, in)
		assert.Equal(t, want, eval[int](t, th, "setattr(local, 'n', getattr(local, 'n', 0) + 1) or local.n"))
		release(t, th)
	}
}

// CPython remembers each OS thread's last thread state, which Close frees from elsewhere.
func TestOSThreadOutlivesItsInterpreters(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for range 5 {
		in := open(t, rt, pyhost.InterpreterConfig{Setup: "import ctypes; api = ctypes.pythonapi"})
		th := ensure(t, in)
		assert.True(t, eval[bool](t, th, "api.PyGILState_GetThisThreadState() == api.PyThreadState_Get()"))
		release(t, th)
		require.NoError(t, in.Close(ctx))
	}
}

func TestThreadStatesOfDeadOSThreadsAreBounded(t *testing.T) {
	ctx, in := host(t, `
import threading
local, alive = threading.local(), 0
class Marker:
    def __del__(self):
        global alive
        alive -= 1
def mark():
    global alive
    alive += 1
    local.marker = Marker()
`)
	for range 100 + 2*runtime.GOMAXPROCS(0) {
		require.NoError(t, <-async(func() error {
			runtime.LockOSThread() // it ends with the goroutine
			return holding(ctx, in, func(th *pyhost.Thread) error { _, err := pyhost.Call[any](ctx, th, "mark"); return err })
		}))
	}
	assert.Equal(t, perBuild(max(32, 2*runtime.GOMAXPROCS(0)), 0), eval[int](t, in, "alive"))
}
