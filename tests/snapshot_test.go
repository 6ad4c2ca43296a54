package tests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func TestStacksMatchPython(t *testing.T) {
	const story = `exec(compile('''
import sys
def generator():
    try: raise KeyError('inner')
    except KeyError: probe()
    yield
    probe()
    yield
class Café:
    def __init__(self):
        try: raise ValueError('outer')
        except ValueError:
            list(
                generator()
            )
        probe()
def story():
    for _ in range(20): Café()
''', '故事 🐍.py', 'exec'))
`
	want := plainPython(t, story+`
import traceback
def probe():
    frames = [f'{{{f.f_code.co_filename} {line} {f.f_code.co_qualname}}}' for f, line in traceback.walk_stack(sys._getframe(1))]
    print(f'[{" ".join(frames[-2::-1])}]', sys.exception() and f'{type(sys.exception()).__name__}: {sys.exception()}' or '<nil>')
sys.stdout.reconfigure(encoding='utf-8')
story()`)

	ctx, in := host(t, story+"import functools; probe = functools.partial(sys.audit, 'probe')")
	var got string
	var handling [][]string
	require.NoError(t, in.AddAuditHook(ctx, func(e pyhost.AuditEvent) error {
		frames, err1 := e.Thread.Frames(ctx)
		handled, err2 := e.Thread.Exception(ctx)
		threads, err3 := in.Threads(ctx)
		assert.Equal(t, frames, threads[0].Frames)
		got, handling = got+fmt.Sprintln(frames, handled), append(handling, threads[0].Handling)
		return errors.Join(err1, err2, err3)
	}, "probe"))
	_, err := pyhost.Call[any](ctx, in, "story")
	require.NoError(t, err)
	assert.Equal(t, want+"\n", got)
	assert.Equal(t, [][]string{{"ValueError", "KeyError"}, {"ValueError"}, nil}, handling[:3])
}

func TestSnapshotOfAnInterpreterStuckInC(t *testing.T) {
	ctx, rt := start(t, withGIL())
	started, blocker := newPipe(t), newPipe(t)
	in := open(t, rt, pyhost.InterpreterConfig{Setup: fmt.Sprintf(`
import ctypes, operator, threading
libc, byte, over = ctypes.PyDLL(None), ctypes.create_string_buffer(1), threading.Event()
def stuck():
    list(map(operator.call, [libc.write, libc.read], [%d, %d], [byte, byte], [1, 1]))
thread = threading.Thread(target=over.wait)
thread.start()`, started.w.Fd(), blocker.r.Fd())})
	ids := eval[[]uint64](t, in, "[threading.get_ident(), threading.get_native_id(), thread.ident]")
	work := []<-chan error{async(func() error { return in.Exec(ctx, "stuck(); over.set()") })}
	started.wait()
	work = append(work,
		async(func() error { return in.Exec(ctx, "pass") }),
		async(func() error { return in.Pending().Exec(ctx, "pass") }),
		async(func() error { return in.SetTrace(ctx, nil) }))

	snapshot := awaitSnapshot(t, rt, func(s pyhost.Snapshot) bool {
		state := s.Interpreters[0]
		return state.QueuedCalls == 1 && state.PendingCalls == 1 && len(state.GILWaiters) == 2
	})
	assert.Equal(t, pyhost.Initialized, snapshot.Phase)
	require.Len(t, snapshot.Interpreters, 2)
	byID := func(id uint64) pyhost.ThreadState {
		threads := snapshot.Interpreters[0].Threads
		return threads[slices.IndexFunc(threads, func(t pyhost.ThreadState) bool { return t.ID == id })]
	}
	assert.Equal(t, pyhost.ThreadState{
		Interpreter: in.ID(), ID: ids[0], OSThread: ids[1], Role: "worker", HoldsGIL: true,
		Frames: []pyhost.Frame{{File: "<exec-3>", Line: 1, Function: "<module>"}, {File: "<exec-1>", Line: 5, Function: "stuck"}},
	}, byID(ids[0]))
	own := byID(ids[2])
	assert.Equal(t, []any{"python", 1, false, "Thread._bootstrap"}, []any{own.Role, own.Depth, own.HoldsGIL, own.Frames[0].Function})
	assert.Contains(t, snapshot.String(), "holds the GIL (most recent call last):\n    File \"<exec-3>\", line 1, in <module>\n")

	blocker.send()
	for _, done := range work {
		require.NoError(t, <-done)
	}
}

func TestSnapshotWhileCloseIsStuck(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in, started, blocker := open(t, rt, pyhost.InterpreterConfig{}), newPipe(t), newPipe(t)
	assert.Error(t, in.Exec(started.cancelOnEvent(ctx), started.pySendThenWait(blocker)))
	assert.ErrorIs(t, rt.Close(briefly(t)), context.DeadlineExceeded)
	threads, err := in.Threads(ctx)
	require.NoError(t, err)
	assert.Len(t, threads[len(threads)-1].Frames, 1)
	blocker.send()
	require.NoError(t, rt.Close(ctx))
	_, err = rt.Snapshot(ctx)
	assert.ErrorIs(t, err, pyhost.ErrClosed)
}

func TestSnapshotSurvivesEverythingChanging(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	const churn = `
import threading
failures = []
threading.excepthook = failures.append
def dive(n):
    try: raise KeyError
    except KeyError:
        return n and next(eval('(lambda: dive(n - 1))()', dict(dive=dive, n=n)) for _ in 'x')
for depth in range(0, 120, 8):
    threads = [threading.Thread(target=dive, args=[depth]) for _ in range(3)]
    for t in threads: t.start()
    for t in threads: t.join()
assert not failures, failures[0]
`
	var sawDive atomic.Bool
	done := async(func() error {
		for round := 0; round < 8 || !sawDive.Load(); round++ {
			in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: churn})
			if err != nil {
				return err
			}
			if err := in.Close(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	awaitSnapshot(t, rt, func(s pyhost.Snapshot) bool {
		require.Zero(t, s.Interpreters[len(s.Interpreters)-1].ID)
		for _, thread := range s.Interpreters[0].Threads {
			if slices.ContainsFunc(thread.Frames, func(f pyhost.Frame) bool { return f.Function == "dive" }) {
				sawDive.Store(true)
			}
		}
		return len(done) > 0
	})
	require.NoError(t, <-done)
}

func TestSnapshotCutsVeryDeepStacks(t *testing.T) {
	ctx, in := host(t, "import sys; sys.setrecursionlimit(30000)\ndef dive(n): return dive(n - 1) if n else sys.audit('bottom')")
	require.NoError(t, in.AddAuditHook(ctx, func(pyhost.AuditEvent) error {
		threads, err := in.Threads(ctx)
		assert.True(t, threads[0].Partial)
		assert.Len(t, threads[0].Frames, 10_000)
		return errors.Join(err, errors.New("looked"))
	}, "bottom"))
	assert.ErrorContains(t, in.Exec(ctx, "try: dive(20000)\nexcept RuntimeError as e: raise ValueError(str(e)) from None"), "looked")
}

func TestDebugOffsets(t *testing.T) {
	_, rt := start(t, pyhost.Config{})
	offsets, err := rt.DebugOffsets()
	require.NoError(t, err)
	in := open(t, rt, pyhost.InterpreterConfig{Setup: "import sys"})
	assert.Equal(t, eval[[]uint64](t, in, "[sys.hexversion, object.__basicsize__, list.__basicsize__]"),
		[]uint64{offsets.Version, offsets.Entries["pyobject.size"], offsets.Entries["list_object.size"]})
}
