package tests

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

// runner is code that keeps a thread of the interpreter busy, on either engine.
type runner struct {
	cancel context.CancelFunc
	done   <-chan error
	thread uint64
	steps  atomic.Int64 // on the bare engine; Python counts in steps
}

func keepBusy(t *testing.T, rt *pyhost.Runtime, in *pyhost.Interpreter) *runner {
	ctx, cancel := context.WithCancel(patiently(t))
	r, started := &runner{cancel: cancel}, newPipe(t)
	thread := make(chan uint64, 1)
	r.done = async(func() error {
		return pyhost.Do(ctx, in, func(th *pyhost.Thread) (err error) {
			if thread <- th.ID(); rt.Engine() == pyhost.CPython {
				return th.Exec(ctx, "steps = 0; "+started.pySend(".")+"\nwhile True: steps += 1")
			}
			for started.send(); err == nil; r.steps.Add(1) {
				err = th.Checkpoint(ctx)
			}
			return err
		})
	})
	started.wait()
	r.thread = <-thread
	t.Cleanup(cancel)
	return r
}

// stop checks that nothing else has ended the code.
func (r *runner) stop(t *testing.T) {
	r.cancel()
	assert.ErrorIs(t, <-r.done, context.Canceled)
}

func (r *runner) progress(th *pyhost.Thread, rt *pyhost.Runtime) int64 {
	if rt.Engine() == pyhost.Bare {
		return r.steps.Load()
	}
	n, _ := pyhost.Eval[int64](context.Background(), th, "steps")
	return n
}

// errorLog is a pending-call error handler.
func errorLog() (pyhost.PendingConfig, <-chan error) {
	errs := make(chan error, 1000)
	return pyhost.PendingConfig{OnError: func(err error) { errs <- err }}, errs
}

func TestPendingCallsRunWhateverPythonIsDoing(t *testing.T) {
	ctx, in := host(t, "import time\n"+addSource)
	started, blocker := newPipe(t), newPipe(t)
	for name, source := range map[string]string{
		"idle":               "pass",
		"busy":               "while True: pass",
		"asleep":             "time.sleep(1000)",
		"blocked":            blocker.pyWait(),
		"busy in own thread": "import threading; go = True; t = threading.Thread(target=exec, args=['while go: pass', globals()]); t.start()",
	} {
		running, cancel := context.WithCancel(ctx)
		done := async(func() error { return in.Exec(running, started.pySend(".")+"\n"+source) })
		started.wait()
		for i := range 20 {
			sum, err := pyhost.Call[int](ctx, in.Pending(), "add", i, 1)
			require.NoError(t, err, name)
			require.Equal(t, i+1, sum)
		}
		if cancel(); name == "blocked" {
			blocker.send()
		}
		<-done
		require.NoError(t, in.Exec(ctx, "go = False"))
	}
}

func TestPendingCallsRunOnceAndInOrderWithTheGIL(t *testing.T) {
	const producers, each = 20, 2000
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{Threads: 2, Pending: pyhost.PendingConfig{Capacity: 100}})
		busy := keepBusy(t, rt, in)
		var next [producers]int // unguarded: the race detector checks that passes exclude each other
		var group errgroup.Group
		for p := range producers {
			group.Go(func() error {
				var batch []pyhost.PendingCall
				for i := range each {
					batch = append(batch, func(*pyhost.Thread) error {
						if next[p]++; next[p] != i+1 || (i%100 == 0 && !in.Held()) {
							t.Errorf("call %d of producer %d ran as number %d, or without the GIL", i, p, next[p]-1)
						}
						return nil
					})
				}
				for chunk := range slices.Chunk(batch, 1+p*p) {
					if _, err := in.Pending().AddBatch(ctx, chunk...); err != nil {
						return err
					}
				}
				return nil
			})
		}
		require.NoError(t, group.Wait())
		busy.stop(t)
		require.NoError(t, in.Close(ctx))
		assert.Equal(t, slices.Repeat([]int{each}, producers), next[:])
	})
}

func TestMainQueueRunsOnTheMainThread(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		where := func() (id uint64) {
			require.NoError(t, pyhost.Do(ctx, rt.Pending(), func(th *pyhost.Thread) error { id = th.ID(); return nil }))
			return id
		}
		idle := where()
		in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
		busy := keepBusy(t, rt, in)
		assert.Equal(t, []uint64{busy.thread, busy.thread}, []uint64{idle, where()})
		busy.stop(t)
		if rt.Engine() == pyhost.CPython {
			started := newPipe(t)
			running, cancel := context.WithCancel(ctx)
			done := async(func() error { return in.Exec(running, started.pySend(".")+"; __import__('time').sleep(1000)") })
			started.wait()
			assert.Equal(t, idle, eval[uint64](t, rt.Pending(), "__import__('threading').main_thread().ident"))
			cancel()
			assert.ErrorIs(t, <-done, context.Canceled)
		}
	})
}

func TestAFailingPendingCallHarmsNothingElse(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		cfg, errs := errorLog()
		in, other := open(t, rt, pyhost.InterpreterConfig{Pending: cfg}), open(t, rt, pyhost.InterpreterConfig{})
		busy := keepBusy(t, rt, in)
		raises, err := pyhost.PendingPython("builtins:int", "x")
		require.NoError(t, err)
		_, err = in.Pending().AddBatch(ctx,
			func(*pyhost.Thread) error { return assert.AnError },
			func(*pyhost.Thread) error { panic("oops") },
			raises,
			func(*pyhost.Thread) error { _, err := other.Ensure(ctx); return err }, // and no Release
		)
		require.NoError(t, err)
		assert.Same(t, assert.AnError, <-errs)
		assert.ErrorContains(t, <-errs, "oops")
		assert.Regexp(t, "ValueError|runs no Python", (<-errs).Error())

		// The submitter that waits gets the error itself, and its context ends only its own call.
		assert.Same(t, assert.AnError, pyhost.Do(ctx, in.Pending(), func(*pyhost.Thread) error { return assert.AnError }))
		if rt.Engine() == pyhost.CPython {
			assert.ErrorIs(t, in.Pending().Exec(briefly(t), "while True: pass"), context.DeadlineExceeded)
		}
		assert.NoError(t, pyhost.Do(ctx, in.Pending(), nothing))
		assert.Empty(t, errs)
		busy.stop(t)
	})
}

func TestAFloodStarvesNeitherCodeNorCancellation(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{})
		busy := keepBusy(t, rt, in)
		// The queue is never empty: each call adds itself again.
		var again pyhost.PendingCall
		var first, last atomic.Int64
		advanced := make(chan struct{})
		once := sync.OnceFunc(func() { close(advanced) })
		again = func(th *pyhost.Thread) error {
			last.Store(busy.progress(th, rt))
			if first.CompareAndSwap(0, last.Load()); last.Load() > first.Load()+100_000 {
				once()
			}
			_ = in.Pending().TryAdd(again) // until Close
			return nil
		}
		_, err := in.Pending().AddBatch(ctx, slices.Repeat([]pyhost.PendingCall{again}, 1000)...)
		require.NoError(t, err)
		select {
		case <-advanced:
		case <-ctx.Done():
			t.Error("the running code was starved")
		}
		busy.stop(t)
		assert.NoError(t, pyhost.Do(ctx, in, nothing), "the thread is free again")
	})
}

// While a pending call runs inside one thread's eval breaker, CPython rings no other.
func TestASlowPendingCallDelaysNoCancellation(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Threads: 2})
	interrupted := keepBusy(t, rt, in)
	inside, finish := make(chan bool), make(chan struct{})
	for nested := false; !nested; nested = <-inside {
		require.NoError(t, in.AddPendingCall(ctx, func(th *pyhost.Thread) error {
			if th.ID() != interrupted.thread {
				inside <- false
				return nil
			}
			return th.AllowThreads(ctx, func() error { inside <- true; <-finish; return nil })
		}))
	}
	keepBusy(t, rt, in).stop(t)
	assert.Equal(t, 2, eval[int](t, in, "1 + 1"), "the second thread is free again")

	interrupted.stop(t)
	close(finish)
	assert.NoError(t, in.Close(ctx), "and the first ends after the pending call")
}

func TestAFullQueue(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{Pending: pyhost.PendingConfig{Capacity: 3}})
		q := in.Pending()
		resume, err := in.Pause(ctx)
		require.NoError(t, err)
		accepted, err := q.AddBatch(briefly(t), nothing, nothing, nothing, nothing)
		assert.Equal(t, 3, accepted)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorIs(t, q.TryAdd(nothing), pyhost.ErrQueueFull)
		assert.ErrorIs(t, q.Add(briefly(t), nothing), pyhost.ErrNotRun)
		blocked := async(func() error { return q.Add(ctx, nothing) })
		resume()
		assert.NoError(t, <-blocked)

		assert.NoError(t, holding(ctx, in, func(*pyhost.Thread) error {
			_, err := q.AddBatch(ctx, slices.Repeat([]pyhost.PendingCall{nothing}, 10)...)
			return err
		}), "a producer that holds the GIL drops it to wait")
		assert.ErrorIs(t, pyhost.Do(ctx, q, func(*pyhost.Thread) error {
			_, err := q.AddBatch(ctx, nothing, nothing, nothing)
			return err
		}), pyhost.ErrQueueFull, "a pending call that adds to its own full queue")
		assert.ErrorContains(t, pyhost.Do(ctx, q, func(*pyhost.Thread) error { return pyhost.Do(ctx, q, nothing) }), "cannot wait")
		main := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
		assert.ErrorContains(t, pyhost.Do(ctx, main, func(*pyhost.Thread) error { return pyhost.Do(ctx, rt.Pending(), nothing) }), "cannot wait")
	})
}

func TestBadPendingInput(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{})
		_, batchErr := in.Pending().AddBatch(ctx, nothing, nil)
		for _, err := range []error{in.AddPendingCall(ctx, nil), rt.Pending().TryAdd(nil), batchErr, pyhost.Do(ctx, in.Pending(), nil)} {
			assert.ErrorContains(t, err, "is nil")
		}
		_, err := pyhost.PendingPython("f", make(chan int))
		assert.ErrorIs(t, err, pyhost.ErrConversion)
		_, err = rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Pending: pyhost.PendingConfig{Capacity: -1}})
		assert.ErrorContains(t, err, "Capacity is -1")

		require.NoError(t, rt.Close(ctx))
		for _, err := range []error{in.AddPendingCall(ctx, nothing), rt.AddPendingCall(ctx, nothing), in.Pending().TryAdd(nothing)} {
			assert.ErrorIs(t, err, pyhost.ErrClosed)
		}
	})
}

func TestCloseRunsPendingCallsBeforeAtexit(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	log := newPipe(t)
	in := open(t, rt, pyhost.InterpreterConfig{Setup: fmt.Sprintf(
		"import atexit, os; ran = []; atexit.register(lambda: os.write(%d, bytes([len(ran)])))", log.w.Fd())})
	_, err := in.Pause(ctx) // Close resumes
	require.NoError(t, err)
	call, err := pyhost.PendingPython("ran.append", 1)
	require.NoError(t, err)
	for range 200 {
		require.NoError(t, in.AddPendingCall(ctx, call))
	}
	require.NoError(t, in.Close(ctx))
	ran := make([]byte, 1)
	_, err = log.r.Read(ran)
	require.NoError(t, err)
	assert.EqualValues(t, 200, ran[0])
}

func TestClosePastItsDeadlineReportsEachCallLeft(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		for _, placement := range []pyhost.Placement{pyhost.Subinterpreter, pyhost.Main} {
			cfg, errs := errorLog()
			in := open(t, rt, pyhost.InterpreterConfig{Pending: cfg, Placement: placement})
			stuck, free := make(chan struct{}), make(chan struct{})
			never := func(*pyhost.Thread) error { t.Error("it ran, too"); return nil }
			_, err := in.Pending().AddBatch(ctx, func(*pyhost.Thread) error { close(stuck); <-free; return nil }, never, never)
			require.NoError(t, err)
			<-stuck
			require.NoError(t, in.AddPendingCall(ctx, never))
			assert.ErrorIs(t, in.Close(briefly(t)), context.DeadlineExceeded)
			for range 3 {
				err := <-errs
				assert.ErrorIs(t, err, pyhost.ErrNotRun)
				assert.ErrorIs(t, err, pyhost.ErrClosed)
			}
			close(free)
			assert.NoError(t, in.Close(ctx))
			assert.Empty(t, errs)
		}
	})
}

func TestGoexitInAPendingCallThatInterruptsNothing(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		cfg, errs := errorLog()
		in := open(t, rt, pyhost.InterpreterConfig{Pending: cfg})
		require.NoError(t, in.AddPendingCall(ctx, func(*pyhost.Thread) error { runtime.Goexit(); return nil }))
		assert.ErrorContains(t, <-errs, "Goexit")
		assert.NoError(t, pyhost.Do(ctx, in.Pending(), nothing))
	})
}

type queueOp struct {
	kind string // "add", "refused as closed", "run" or "closed"
	call int
}

// closableFIFO is the queue as it should be. A closed queue starts with -1.
var closableFIFO = porcupine.Model{
	Init:  func() any { return []int{0} },
	Equal: func(a, b any) bool { return slices.Equal(a.([]int), b.([]int)) },
	Step: func(state, input, _ any) (bool, any) {
		s, op := slices.Clone(state.([]int)), input.(queueOp)
		switch op.kind {
		case "add":
			return s[0] == 0, append(s, op.call)
		case "refused as closed":
			return s[0] == -1, s
		case "run":
			return len(s) > 1 && s[1] == op.call, slices.Delete(s, 1, min(2, len(s)))
		case "close":
			s[0] = -1
			return true, s
		default: // Close has returned
			return len(s) == 1, s
		}
	},
}

func TestAddCancelAndCloseAreLinearizable(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			ctx, rt := start(t, pyhost.Config{Engine: pyhost.Bare})
			in := open(t, rt, pyhost.InterpreterConfig{Pending: pyhost.PendingConfig{Capacity: 2}})
			var clock atomic.Int64
			var mu sync.Mutex
			var history []porcupine.Operation
			record := func(began int64, kind string, call int) {
				ended := clock.Add(1)
				mu.Lock()
				defer mu.Unlock()
				history = append(history, porcupine.Operation{Input: queueOp{kind, call}, Call: began, Return: ended})
			}
			var wg sync.WaitGroup
			for p := range 4 {
				wg.Go(func() {
					random := rand.New(rand.NewPCG(seed, uint64(p)))
					for i := range 10 {
						id, takes := 1+10*p+i, time.Duration(random.IntN(3))*time.Millisecond
						adding, cancel := context.WithTimeout(ctx, time.Duration(random.IntN(4))*time.Millisecond)
						began := clock.Add(1)
						err := in.AddPendingCall(adding, func(*pyhost.Thread) error {
							record(clock.Add(1), "run", id)
							time.Sleep(takes) // on the bubble's clock
							return nil
						})
						cancel()
						if err == nil {
							record(began, "add", id)
						} else if errors.Is(err, pyhost.ErrClosed) {
							record(began, "refused as closed", id)
						} // a cancelled add is no event, so the model forbids its run
					}
				})
			}
			time.Sleep(time.Duration(seed%16) * time.Millisecond)
			began := clock.Add(1)
			require.NoError(t, in.Close(ctx))
			record(began, "close", 0)
			record(clock.Add(1), "closed", 0)
			wg.Wait()
			require.True(t, porcupine.CheckOperations(closableFIFO, history), "seed %d: %v", seed, history)
		})
	}
}

func TestGoexitOnPythonsOwnThreadFailsOnlyItsInterpreter(t *testing.T) {
	out, err := exec.CommandContext(patiently(t), "go", "run", "-race", "./testdata/goexit").CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, "true <nil>\n", string(out))
}
