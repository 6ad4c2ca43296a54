package tests

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

func TestInterpretersComeAndGoConcurrently(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		first := open(t, rt, pyhost.InterpreterConfig{})
		ids := make([]int64, 48)
		var group errgroup.Group
		group.SetLimit(8)
		for i := range ids {
			group.Go(func() error {
				in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Threads: i % 3, SharedGIL: i%4 == 0})
				if err != nil {
					return err
				}
				ids[i] = in.ID()
				listed, err := rt.Interpreters(ctx)
				assert.True(t, slices.Contains(listed, in))
				return errors.Join(err, holding(ctx, in, nothing), in.Close(ctx))
			})
		}
		require.NoError(t, group.Wait())
		slices.Sort(ids)
		assert.Len(t, slices.Compact(ids), 48, "ids are not reused")

		last := open(t, rt, pyhost.InterpreterConfig{})
		listed, err := rt.Interpreters(ctx)
		require.NoError(t, err)
		assert.True(t, slices.Equal([]*pyhost.Interpreter{last, first}, listed))
		assert.Greater(t, last.ID(), ids[47])
	})
}

func TestInterpretersAreIsolated(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	a := open(t, rt, pyhost.InterpreterConfig{Setup: "import json; json.mark = x = 1"})
	b := open(t, rt, pyhost.InterpreterConfig{Setup: "import json, _interpreters"})
	assert.Equal(t, "NameError", exception(t, b.Exec(ctx, "x")).Type)
	assert.False(t, eval[bool](t, b, "hasattr(json, 'mark')"))
	assert.Equal(t, 1, eval[int](t, a, "x"))
	assert.Equal(t, b.ID(), eval[int64](t, b, "_interpreters.get_current()[0]"))
}

func TestMainPlacement(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Threads: 4, Setup: "import readline, threading"})
	assert.Zero(t, in.ID())
	_, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Placement: pyhost.Main})
	assert.ErrorContains(t, err, "Main placement is in use")
	require.NoError(t, in.Close(ctx))
	assert.ErrorIs(t, in.Exec(ctx, "pass"), pyhost.ErrClosed)

	th, err := rt.Ensure(ctx)
	require.NoError(t, err)
	_, err = rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: "1/0"})
	assert.ErrorContains(t, err, "ZeroDivisionError")
	release(t, th)

	in = open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
	for range 50 {
		require.True(t, eval[bool](t, in, "threading.current_thread() is threading.main_thread()"))
	}
}

func TestBadConfiguration(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	for want, cfg := range map[string]pyhost.InterpreterConfig{
		"Threads is -1":            {Threads: -1},
		"no placement":             {Placement: 9},
		"setup: ZeroDivisionError": {Setup: "1/0"},
		"setup: SyntaxError":       {Setup: "(", Placement: pyhost.Main},
	} {
		_, err := rt.NewInterpreter(ctx, cfg)
		assert.ErrorContains(t, err, want)
	}
	_, err := rt.NewInterpreter(briefly(t), pyhost.InterpreterConfig{Setup: "while True: pass"})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	listed, err := rt.Interpreters(ctx)
	require.NoError(t, err)
	assert.Empty(t, listed)

	for want, cfg := range map[string]pyhost.Config{"no engine": {Engine: 9}, "SwitchInterval": {SwitchInterval: -1}} {
		_, err := pyhost.Start(ctx, cfg)
		assert.ErrorContains(t, err, want)
	}
	_, bare := start(t, pyhost.Config{Engine: pyhost.Bare})
	assert.ErrorIs(t, open(t, bare, pyhost.InterpreterConfig{}).Exec(ctx, "pass"), errors.ErrUnsupported)
}

func TestUseAfterClose(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		closed, orphaned := open(t, rt, pyhost.InterpreterConfig{}), open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
		require.NoError(t, closed.Close(ctx))
		require.NoError(t, rt.Close(ctx))
		for _, in := range []*pyhost.Interpreter{closed, orphaned} {
			for _, err := range []error{in.Exec(ctx, "pass"), holding(ctx, in, nothing), in.Interrupt(ctx)} {
				assert.ErrorIs(t, err, pyhost.ErrClosed)
				assert.ErrorIs(t, err, pyhost.ErrNotRun)
			}
			assert.NoError(t, in.Close(ctx))
		}
		_, newErr := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})
		_, listErr := rt.Interpreters(ctx)
		_, ensureErr := rt.Ensure(ctx)
		for _, err := range []error{newErr, listErr, ensureErr} {
			assert.ErrorIs(t, err, pyhost.ErrClosed)
		}
	})
}

// Whatever races with Close either runs and succeeds, or is refused and does not run.
func TestCloseDrains(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{Threads: 2})
		var ran, succeeded atomic.Int64
		underWay := make(chan struct{})
		work := func(*pyhost.Thread) error {
			if ran.Add(1) == 500 {
				close(underWay)
			}
			return nil
		}
		ways := []func() error{
			func() error { return pyhost.Do(ctx, in, work) },
			func() error { return holding(ctx, in, work) },
			func() error {
				fresh, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})
				if err != nil {
					return err
				}
				return errors.Join(pyhost.Do(ctx, fresh, work), fresh.Close(ctx))
			},
		}
		var group errgroup.Group
		for i := range 12 {
			group.Go(func() error {
				for {
					if err := ways[i%3](); errors.Is(err, pyhost.ErrClosed) {
						return nil
					} else if err != nil {
						return err
					}
					succeeded.Add(1)
				}
			})
		}
		<-underWay
		require.NoError(t, rt.Close(ctx))
		require.NoError(t, group.Wait())
		assert.Equal(t, ran.Load(), succeeded.Load())
	})
}

func TestCloseFinalizesInCPythonsOrder(t *testing.T) {
	ctx, rt := startUnclosed(t, pyhost.Config{})
	log := newPipe(t)
	for _, name := range []string{"main", "old", "new"} {
		cfg := pyhost.InterpreterConfig{Setup: fmt.Sprintf(`
import atexit, os, threading
def say(text, write=os.write): write(%d, text.encode() + b' %s, ')
class Last:
    def __del__(self, say=say): say('teardown')
last, closing = Last(), threading.Event()
threading._register_atexit(closing.set)
threading.Thread(target=lambda: closing.wait() and say('thread')).start()
atexit.register(say, 'atexit')
`, log.w.Fd(), name)}
		if name == "main" {
			cfg.Placement = pyhost.Main
		}
		open(t, rt, cfg)
	}
	require.NoError(t, rt.Close(ctx))
	require.NoError(t, log.w.Close())
	said, err := io.ReadAll(log.r)
	require.NoError(t, err)
	assert.Equal(t, "thread main, atexit main, thread new, atexit new, teardown new, thread old, atexit old, teardown old, teardown main, ", string(said))
}

func TestClosePastItsDeadlineCancelsWhatIsLeft(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	for _, placement := range []pyhost.Placement{pyhost.Subinterpreter, pyhost.Main} {
		in := open(t, rt, pyhost.InterpreterConfig{Placement: placement})
		started := newPipe(t)
		spin := started.pySend(".") + "\nwhile True: pass"
		called := async(func() error { return in.Exec(ctx, spin) })
		attached := async(func() error { return holding(ctx, in, func(th *pyhost.Thread) error { return th.Exec(ctx, spin) }) })
		started.wait()
		started.wait()
		assert.ErrorIs(t, in.Close(briefly(t)), context.DeadlineExceeded)
		for _, err := range []error{<-called, <-attached} {
			assert.ErrorIs(t, err, pyhost.ErrClosed)
			assert.ErrorIs(t, err, pyhost.ErrMayHaveRun)
		}
		assert.NoError(t, in.Close(ctx))
	}
}

func TestCloseReportsAStuckThreadAndFinishesLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, rt := start(t, pyhost.Config{Engine: pyhost.Bare})
		healthy, stuck := open(t, rt, pyhost.InterpreterConfig{}), open(t, rt, pyhost.InterpreterConfig{})
		free := make(chan struct{})
		err := pyhost.Do(briefly(t), stuck, func(*pyhost.Thread) error { <-free; return nil })
		assert.ErrorIs(t, err, pyhost.ErrMayHaveRun)

		began := time.Now()
		err = rt.Close(ctx)
		assert.ErrorIs(t, err, pyhost.ErrStuck)
		assert.ErrorContains(t, err, "interpreter 2")
		assert.Equal(t, 5*time.Second, time.Since(began))
		assert.NoError(t, healthy.Close(ctx))

		time.AfterFunc(time.Second, func() { close(free) })
		assert.NoError(t, rt.Close(ctx), "a second Close waits again")
		assert.NoError(t, stuck.Close(ctx))
	})
}

func TestCloseLeavesNoOSThread(t *testing.T) {
	ctx, rt := startUnclosed(t, pyhost.Config{})
	for _, cfg := range []pyhost.InterpreterConfig{{}, {SharedGIL: true}, {Placement: pyhost.Main}} {
		cfg.Setup = `
import threading, time
def spin():
    while True: pass
threads = [threading.Thread(target=f, daemon=True) for f in (spin, lambda: time.sleep(1000))]
for thread in threads: thread.start()
`
		ids := eval[[]int](t, open(t, rt, cfg), "[threading.get_native_id()] + [t.native_id for t in threads]")
		for _, id := range slices.DeleteFunc(ids, func(id int) bool { return id == os.Getpid() }) { // Go never ends the first thread
			task := fmt.Sprint("/proc/self/task/", id)
			require.DirExists(t, task)
			// The kernel removes the entry a moment after the thread's last instruction.
			defer assert.Eventually(t, func() bool { _, err := os.Stat(task); return err != nil }, time.Minute, time.Millisecond)
		}
	}
	require.NoError(t, rt.Close(ctx))
}

func TestCloseNamesBlockedDaemonThreads(t *testing.T) {
	ctx, in := host(t, "import threading")
	started, blocker := newPipe(t), newPipe(t)
	require.NoError(t, in.Exec(ctx, fmt.Sprintf("threading.Thread(target=lambda: %s, name='reader', daemon=True).start()",
		started.pySendThenWait(blocker))))
	started.wait()
	err := in.Close(ctx)
	assert.ErrorIs(t, err, pyhost.ErrStuck)
	assert.ErrorContains(t, err, `"reader"`)
	blocker.send() // it wakes to find its interpreter gone
}

func TestClosePastItsDeadlineBoundsExitHandlers(t *testing.T) {
	log := newPipe(t)
	ctx, in := host(t, fmt.Sprintf(`
import atexit, sys, time
sys.unraisablehook = lambda report: None
atexit.register(lambda: %s)
atexit.register(time.sleep, 1000)`, log.pySend(".")))
	assert.ErrorIs(t, in.Close(briefly(t)), context.DeadlineExceeded)
	assert.NoError(t, in.Close(ctx))
	log.wait() // the other handler still ran
}
