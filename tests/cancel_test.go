package tests

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

func TestContextEndsRunningCode(t *testing.T) {
	ctx, in := host(t, "import time")
	for name, source := range map[string]string{
		"a loop":           "%s\nwhile True: pass",
		"a sleep":          "%s\ntime.sleep(1000)",
		"except Exception": "while True:\n  try:\n    once = once and %s and None\n    while True: pass\n  except Exception: pass",
		"a bare except":    "while True:\n  try:\n    once = once and %s and None\n    while True: pass\n  except: pass",
		"a caught sleep":   "while True:\n  try:\n    once = once and %s and None\n    time.sleep(1000)\n  except: pass",
		"its own __str__":  "class E(Exception):\n  def __str__(self):\n    global once\n    once = once and %s and None\n    while True: pass\nraise E",
	} {
		t.Run(name, func(t *testing.T) {
			onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
				started := newPipe(t)
				err := target.Exec(started.cancelOnEvent(ctx), "once = True\n"+fmt.Sprintf(source, started.pySend(".")))
				assert.ErrorIs(t, err, context.Canceled)
				assert.ErrorIs(t, err, pyhost.ErrMayHaveRun)
				assert.Equal(t, 2, eval[int](t, target, "1 + 1"), "the thread is free again")
			})
		})
	}
}

func TestCancelledCodeGetsToCleanUp(t *testing.T) {
	ctx, in := host(t, "import time")
	started := newPipe(t)
	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		err := target.Exec(started.cancelOnEvent(ctx), fmt.Sprintf(`
cleaned = 0
try:
    %s
    while True: pass
finally:
    for _ in range(1000): cleaned += 1
`, started.pySend(".")))
		assert.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, 1000, eval[int](t, target, "cleaned"))
	})
}

func TestCallerLeavesWhilePythonIsBlocked(t *testing.T) {
	ctx, in := host(t, "ran = []")
	started, blocker := newPipe(t), newPipe(t)
	err := in.Exec(started.cancelOnEvent(ctx), started.pySendThenWait(blocker))
	assert.ErrorIs(t, err, pyhost.ErrMayHaveRun)

	err = in.Exec(briefly(t), "ran.append('queued')")
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorIs(t, err, pyhost.ErrNotRun)

	blocker.send()
	assert.NotContains(t, eval[[]string](t, in, "ran"), "queued")
}

func TestEndedContextRunsNothing(t *testing.T) {
	ctx, in := host(t, "ran = False")
	why := errors.New("the client hung up")
	ended, cancel := context.WithCancelCause(ctx)
	cancel(why)
	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		err := target.Exec(ended, "ran = True")
		for _, want := range []error{context.Canceled, why, pyhost.ErrNotRun} {
			assert.ErrorIs(t, err, want)
		}
		assert.False(t, eval[bool](t, target, "ran"))
	})
}

// Deadlines fall all round the ends of calls, on threads that take turns at the GIL.
func TestCancellationReachesNoOtherCall(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{SwitchInterval: 200 * time.Microsecond})
	in := open(t, rt, pyhost.InterpreterConfig{Threads: 2, Setup: `
import time
def work(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end: pass
    return True
`})
	race := func(target pyhost.Target) error {
		for i := range 200 {
			short, cancel := context.WithTimeout(ctx, time.Duration(i%20)*100*time.Microsecond)
			_, err := pyhost.Call[bool](short, target, "work", 0.001)
			cancel()
			if err != nil && !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
			if _, err := pyhost.Call[bool](ctx, target, "work", 0.0003); err != nil {
				return err
			}
		}
		return nil
	}
	var group errgroup.Group
	for range 2 {
		group.Go(func() error { return race(in) })
		group.Go(func() error { return asThread(ctx, in, func(th *pyhost.Thread) error { return race(th) }) })
	}
	require.NoError(t, group.Wait())
}

func TestCancellationSparesPythonsOwnThreads(t *testing.T) {
	ctx, in := host(t, `
import threading
stop, survived = False, False
def background():
    global survived
    while not stop: pass
    survived = True
thread = threading.Thread(target=background)
thread.start()
`)
	started := newPipe(t)
	for range 10 {
		assert.ErrorIs(t, in.Exec(started.cancelOnEvent(ctx), started.pySend(".")+"\nwhile True: pass"), context.Canceled)
	}
	require.NoError(t, in.Exec(ctx, "stop = True; thread.join(); assert survived"))
}

func TestCheckpointReportsCancellation(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		onBothTargets(t, open(t, rt, pyhost.InterpreterConfig{}), func(t *testing.T, target pyhost.Target) {
			running, cancel := context.WithCancel(ctx)
			defer cancel()
			seen := make(chan error, 1)
			err := pyhost.Do(running, target, func(th *pyhost.Thread) (err error) {
				for cancel(); err == nil; {
					err = th.Checkpoint(ctx)
				}
				seen <- err
				return err
			})
			assert.ErrorIs(t, err, context.Canceled)
			assert.ErrorIs(t, <-seen, context.Canceled)
			assert.NoError(t, pyhost.Do(ctx, target, func(th *pyhost.Thread) error { return th.Checkpoint(ctx) }))
		})
	})
}

func TestInterruptRaisesOnce(t *testing.T) {
	ctx, in := host(t, "import time")
	assert.ErrorIs(t, in.Interrupt(briefly(t)), pyhost.ErrNotRun, "nothing is running")
	assert.Equal(t, 45, eval[int](t, in, "sum(i for i in range(10))"), "and nothing is left over")

	started := newPipe(t)
	done := async(func() error {
		return in.Exec(ctx, "try:\n  "+started.pySend(".")+"\n  time.sleep(1000)\nexcept KeyboardInterrupt:\n  time.sleep(0.03)")
	})
	started.wait()
	require.NoError(t, in.Interrupt(ctx))
	require.NoError(t, <-done)
}

func TestSleepIsStillSleep(t *testing.T) {
	ctx, in := host(t, "import pickle, time")
	require.NoError(t, in.Exec(ctx, "t = time.monotonic(); time.sleep(0.03); assert time.monotonic() - t >= 0.03"))
	assert.True(t, eval[bool](t, in, "pickle.loads(pickle.dumps(time.sleep)) is time.sleep"))
	for argument, want := range map[string]string{"-1": "ValueError", "'1'": "TypeError", "10**400": "OverflowError", "float('nan')": "ValueError"} {
		assert.Equal(t, want, exception(t, in.Exec(ctx, "time.sleep("+argument+")")).Type)
	}
}

func TestCancellationLeavesNoImportLockHeld(t *testing.T) {
	ctx, in := host(t, `
import _imp, importlib._bootstrap as core, sys
def churn():
    while True:
        sys.modules.pop('__hello__', None)
        import __hello__
`)
	for i := range 300 {
		short, cancel := context.WithTimeout(ctx, time.Duration(100+i)*time.Microsecond)
		_, err := pyhost.Call[any](short, in, "churn")
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.False(t, eval[bool](t, in, "_imp.lock_held() or bool(core._get_module_lock('__hello__').count)"))
	}
}
