package tests

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

// journal collects lines from any goroutine.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf(format, args...))
}

func (j *journal) take() (lines []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	lines, j.lines = j.lines, nil
	return lines
}

// Go hooks stand in for the first two of Python's, and the story must not change.
func TestHookOrderAndVetoMatchPython(t *testing.T) {
	const prelude = `
import sys
log = []
def hook(name, vetoes):
    def run(event, args):
        if event.startswith('app.') or event == 'sys.addaudithook':
            log.append(f'{name} {event} {list(args)}')
            if event == vetoes and len(log) > 3: raise PermissionError(name)
    return run
`
	const story = `
sys.addaudithook(hook('third', 'sys.addaudithook'))
for event in 'app.fine', 'app.first', 'app.second':
    try: sys.audit(event, 7)
    except PermissionError as e: log.append(f'vetoed by {e}')
sys.addaudithook(hook('fourth', ''))
sys.audit('app.last')
`
	want := plainPython(t, prelude+"sys.addaudithook(hook('first', 'app.first')); sys.addaudithook(hook('second', 'app.second')); log.clear()"+story+"print(log)")
	require.Contains(t, want, "vetoed by second")

	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Setup: prelude})
	hook := func(name string) pyhost.AuditHook {
		return func(e pyhost.AuditEvent) error {
			if e.Thread == nil {
				return nil
			}
			_, err := pyhost.Call[any](ctx, e.Thread, "log.append", fmt.Sprint(name, " ", e.Name, " ", e.Args))
			if e.Name == "app."+name {
				return &pyhost.Error{Type: "PermissionError", Message: name}
			}
			return err
		}
	}
	events := []string{"sys.addaudithook", "app.fine", "app.first", "app.second", "app.last"}
	require.NoError(t, in.AddAuditHook(ctx, hook("second"), events...))
	require.NoError(t, rt.AddAuditHook(ctx, hook("first"), events...))
	require.NoError(t, in.Exec(ctx, story))
	assert.Equal(t, want, eval[string](t, in, "str(log)"))
}

func TestHookSeesConvertedArgumentsAndVetoes(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{})
	secret := errors.New("that is secret")
	var seen []pyhost.AuditEvent
	require.NoError(t, rt.AddAuditHook(ctx, func(e pyhost.AuditEvent) error {
		switch e.Args[0] {
		case "/secret":
			return secret
		case "/denied":
			return fs.ErrPermission
		case "/panic":
			panic("boom")
		case "/dev/null", "odd":
			seen = append(seen, e)
		}
		return nil
	}, "open", "app"))

	require.NoError(t, in.Exec(ctx, "import sys; open('/dev/null', 'rb').close(); loop = []; loop.append(loop); sys.audit('app', 'odd', len, loop, [1.5])"))
	require.Len(t, seen, 2)
	assert.Equal(t, []any{"/dev/null", "r"}, seen[0].Args[:2])
	assert.Equal(t, in.ID(), seen[0].Interpreter)
	assert.Equal(t, pyhost.Opaque{Type: "builtin_function_or_method"}, seen[1].Args[1])
	assert.IsType(t, pyhost.Opaque{}, seen[1].Args[2])
	assert.Equal(t, []any{1.5}, seen[1].Args[3])
	assert.ErrorIs(t, seen[0].Thread.Exec(ctx, "pass"), pyhost.ErrWrongGoroutine)

	err := in.Exec(ctx, "open('/secret')")
	assert.ErrorIs(t, err, secret)
	assert.EqualError(t, err, "pyhost.GoError: that is secret")
	assert.ErrorIs(t, in.Exec(ctx, "try: open('/secret')\nexcept RuntimeError as e: raise KeyError from e"), secret)
	assert.Equal(t, "PermissionError", exception(t, in.Exec(ctx, "open('/denied')")).Type)
	assert.ErrorContains(t, in.Exec(ctx, "open('/panic')"), "panicked: boom")
}

func TestHookThatVetoesEverythingStillGetsErrorsAndClose(t *testing.T) {
	ctx, in := host(t, "def f(): open('x')")
	no := errors.New("no")
	require.NoError(t, in.AddAuditHook(ctx, func(pyhost.AuditEvent) error { return no }))
	_, err := pyhost.Call[any](ctx, in, "f")
	assert.ErrorIs(t, err, no)
	assert.ErrorIs(t, in.Exec(ctx, "pass"), no)
	assert.ErrorIs(t, in.AddAuditHook(ctx, func(pyhost.AuditEvent) error { return nil }), no)
	require.NoError(t, in.Close(ctx))
}

func TestHooksOnBothEngines(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		one, other := open(t, rt, pyhost.InterpreterConfig{}), open(t, rt, pyhost.InterpreterConfig{})
		var j journal
		note := func(name string, answer error) pyhost.AuditHook {
			return func(e pyhost.AuditEvent) error { j.add("%s %s %v", name, e.Name, e.Args); return answer }
		}
		veto := errors.New("veto")
		require.NoError(t, one.AddAuditHook(ctx, note("own", veto), "a"))
		require.NoError(t, rt.AddAuditHook(ctx, note("shared", nil), "a", "b"))
		assert.ErrorIs(t, pyhost.Audit(ctx, one, "a", 1), veto)
		assert.NoError(t, pyhost.Audit(ctx, other, "a", "x"))
		assert.NoError(t, pyhost.Audit(ctx, one, "c"))
		assert.Equal(t, []string{"shared a [1]", "own a [1]", "shared a [x]"}, j.take())

		require.NoError(t, rt.AddAuditHook(ctx, func(pyhost.AuditEvent) error { panic("closed") }, "sys.addaudithook"))
		assert.ErrorContains(t, other.AddAuditHook(ctx, note("late", nil)), "closed")
		assert.NoError(t, pyhost.Audit(ctx, other, "b"))
		assert.Equal(t, []string{"shared b []"}, j.take())

		assert.Error(t, rt.AddAuditHook(ctx, nil))
		assert.ErrorContains(t, rt.AddAuditHook(ctx, note("", nil), ""), "not the name")
		require.NoError(t, one.Close(ctx))
		assert.ErrorIs(t, one.AddAuditHook(ctx, note("", nil)), pyhost.ErrClosed)
	})
}

func TestNoHookSlipsPastOneThatVetoesLaterHooks(t *testing.T) {
	for range 200 {
		ctx, rt := startUnclosed(t, pyhost.Config{Engine: pyhost.Bare})
		var added atomic.Int32
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				runtime.Gosched()
				if rt.AddAuditHook(ctx, func(pyhost.AuditEvent) error { return errors.New("only me") }) == nil {
					added.Add(1)
				}
			})
		}
		wg.Wait()
		require.EqualValues(t, 1, added.Load())
		require.NoError(t, rt.Close(ctx))
	}
}

func TestHookSeesAWholeLife(t *testing.T) {
	ctx, rt := unstarted(t, pyhost.Config{})
	var j journal
	require.NoError(t, rt.AddAuditHook(ctx, func(e pyhost.AuditEvent) error {
		if e.Name != "import" {
			j.add("%d %s", e.Interpreter, e.Name)
		} else if e.Args[0] == "encodings" {
			j.add("%d encodings", e.Interpreter)
		}
		if e.Thread == nil && rt.Phase() == pyhost.Initialized {
			_, err := rt.Ensure(ctx)
			assert.ErrorIs(t, err, pyhost.ErrNotRun)
		}
		return nil
	}, "import", "cpython.PyInterpreterState_Clear", "cpython._PySys_ClearAuditHooks"))
	require.NoError(t, rt.Advance(ctx, pyhost.Initialized))
	open(t, rt, pyhost.InterpreterConfig{SharedGIL: true})
	require.NoError(t, rt.Close(ctx))
	assert.Equal(t, []string{
		"0 encodings", "1 encodings",
		"1 cpython.PyInterpreterState_Clear", "0 cpython.PyInterpreterState_Clear", "0 cpython._PySys_ClearAuditHooks",
	}, j.take())
	host(t, "import json")
	assert.Empty(t, j.take(), "the next runtime starts without hooks")
}

func TestNoEventMissesANewHook(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	started, blocker := newPipe(t), newPipe(t)
	// ctypes.PyDLL keeps the GIL, so nothing can get into this interpreter.
	stuck := open(t, rt, pyhost.InterpreterConfig{Setup: "import ctypes, sys; libc = ctypes.PyDLL(None); byte = ctypes.create_string_buffer(1)"})
	done := async(func() error {
		return stuck.Exec(ctx, fmt.Sprintf("libc.write(%s, byte, 1); libc.read(%s, byte, 1); sys.audit('app')", pyFD(started.w, os.O_WRONLY), pyFD(blocker.r, os.O_RDONLY)))
	})
	started.wait()
	var seen atomic.Int32
	count := func(pyhost.AuditEvent) error { seen.Add(1); return nil }
	require.NoError(t, rt.AddAuditHook(ctx, count, "app"))
	require.NoError(t, stuck.AddAuditHook(ctx, count, "app"))
	blocker.send()
	require.NoError(t, <-done)
	assert.EqualValues(t, 2, seen.Load())
}

func TestHookCallsBack(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	const setup = "import sys, threading\n" + addSource
	in, other := open(t, rt, pyhost.InterpreterConfig{Setup: setup}), open(t, rt, pyhost.InterpreterConfig{Setup: setup})
	var calls atomic.Int32
	require.NoError(t, in.AddAuditHook(ctx, func(e pyhost.AuditEvent) error {
		calls.Add(1)
		for _, target := range []pyhost.Target{e.Thread, in, other} {
			if err := target.Exec(ctx, "sys.audit('app'); assert add(1, 2) == 3"); err != nil {
				return err
			}
		}
		err := asThread(ctx, other, func(th *pyhost.Thread) error { return th.Exec(ctx, "pass") })
		return errors.Join(err, e.Thread.Checkpoint(ctx), e.Thread.AllowThreads(ctx, func() error { return nil }))
	}, "app"))
	const source = `
sys.audit('app')
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(3) as pool:
    list(pool.map(sys.audit, ['app'] * 9))
`
	var group errgroup.Group
	for range 3 {
		group.Go(func() error { return in.Exec(ctx, source) })
		group.Go(func() error { return asThread(ctx, in, func(th *pyhost.Thread) error { return th.Exec(ctx, source) }) })
	}
	require.NoError(t, group.Wait())
	assert.EqualValues(t, 6*10, calls.Load())
}

func TestCancellationAndHooksKeepApart(t *testing.T) {
	ctx, in := host(t, "import sys")
	started := newPipe(t)
	inner := make(chan error, 1)
	require.NoError(t, in.AddAuditHook(ctx, func(e pyhost.AuditEvent) error {
		own := ctx
		if e.Args[0] == "own" {
			own = started.cancelOnEvent(ctx)
		}
		inner <- e.Thread.Exec(own, started.pySend(".")+"\nwhile True: pass")
		return nil
	}, "app"))
	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		assert.NoError(t, target.Exec(ctx, "sys.audit('app', 'own')\nfor _ in range(1000): pass"))
		assert.ErrorIs(t, <-inner, context.Canceled)
		assert.ErrorIs(t, target.Exec(started.cancelOnEvent(ctx), "sys.audit('app', 'outer')\nwhile True: pass"), context.Canceled)
		assert.ErrorIs(t, <-inner, context.Canceled)
		assert.Equal(t, 1, eval[int](t, target, "1"))
	})
}

func TestOpenCode(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "é dir")
	require.NoError(t, os.Mkdir(dir, 0o755))
	for _, name := range []string{"swapped.py", "refused.py"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("origin = 'disk'"), 0o644))
	}
	t.Setenv("PYTHONPATH", dir)
	ctx, rt := unstarted(t, pyhost.Config{Flags: []string{"-B"}})
	var j journal
	require.NoError(t, rt.AddAuditHook(ctx, func(e pyhost.AuditEvent) error { j.add("%s", e.Name); return nil }, "setopencodehook"))
	refusal := errors.New("refused")
	hook := func(path string) (io.Reader, error) {
		switch j.add("%s", filepath.Base(path)); path {
		case filepath.Join(dir, "swapped.py"):
			return strings.NewReader("origin = 'hook'"), nil
		case filepath.Join(dir, "refused.py"):
			return nil, refusal
		case "/nothing":
			return nil, nil
		}
		return os.Open(path)
	}
	require.NoError(t, rt.SetOpenCode(ctx, hook))
	assert.ErrorContains(t, rt.SetOpenCode(ctx, hook), "already")
	require.NoError(t, rt.Advance(ctx, pyhost.Initialized))
	assert.Subset(t, j.take(), []string{"setopencodehook", "aliases.cpython-314.pyc"})

	in := open(t, rt, pyhost.InterpreterConfig{Setup: "import io, json, swapped"})
	assert.Equal(t, "hook", eval[string](t, in, "swapped.origin"))
	assert.Equal(t, "origin = 'hook'", string(eval[[]byte](t, in, "io.open_code(swapped.__file__).read()")))
	assert.ErrorIs(t, in.Exec(ctx, "import refused"), refusal)
	assert.Equal(t, "FileNotFoundError", exception(t, in.Exec(ctx, "io.open_code('/missing')")).Type)
	assert.ErrorContains(t, in.Exec(ctx, "io.open_code('/nothing')"), "neither")
	require.NoError(t, rt.Close(ctx))

	_, in = host(t, "import sys; sys.dont_write_bytecode = True; import swapped")
	assert.Equal(t, "disk", eval[string](t, in, "swapped.origin"))
}

func TestExitHooksRunInCPythonsOrder(t *testing.T) {
	const script = `
import atexit, os, sys
sys.unraisablehook = lambda report: None
for word in b'1', b'2', b'3':
    atexit.register(os.write, %s, %q.encode() + word + b' ')
    atexit.register(sys.exit, 5)
`
	ctx, rt := startUnclosed(t, pyhost.Config{})
	log := newPipe(t)
	failure := errors.New("failure")
	say := func(word string) { _, _ = log.w.WriteString(word + " ") }
	require.NoError(t, rt.AtExit(ctx, func() error { say("runtime1"); return failure }))
	require.NoError(t, rt.AtExit(ctx, func() error { say("runtime2"); runtime.Goexit(); return nil }))
	for name, placement := range map[string]pyhost.Placement{"main": pyhost.Main, "sub": pyhost.Subinterpreter} {
		in := open(t, rt, pyhost.InterpreterConfig{Placement: placement})
		require.NoError(t, in.AtExit(ctx, func(th *pyhost.Thread) error {
			return th.Exec(ctx, log.pySend(fmt.Sprintf("go-%s-%v ", name, rt.Phase())))
		}))
		require.NoError(t, in.Exec(ctx, fmt.Sprintf(script, pyFD(log.w, os.O_WRONLY), name)))
		require.NoError(t, in.AtExit(ctx, func(*pyhost.Thread) error { say("panic"); panic("in " + name) }))
	}
	err := rt.Close(ctx)
	assert.ErrorIs(t, err, failure)
	for _, want := range []string{"in main", "in sub", "Goexit"} {
		assert.ErrorContains(t, err, want)
	}
	require.NoError(t, log.w.Close())
	got, _ := io.ReadAll(log.r)
	pythons := func(name string) string { return plainPython(t, fmt.Sprintf(script, "1", name)) }
	assert.Equal(t, pythons("main")+pythons("sub")+"panic go-sub-initialized panic go-main-finalizing runtime2 runtime1 ", string(got))
	assert.ErrorIs(t, rt.AtExit(ctx, func() error { return nil }), pyhost.ErrClosed)
}

func TestExitHookIsCancelledOnceCloseGivesUp(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{})
		closing, giveUp := context.WithCancel(ctx)
		defer giveUp()
		require.NoError(t, in.AtExit(ctx, func(th *pyhost.Thread) (err error) {
			if giveUp(); rt.Engine() == pyhost.CPython {
				return th.Exec(ctx, "while True: pass")
			}
			for err == nil {
				err = th.Checkpoint(ctx)
			}
			return err
		}))
		assert.ErrorIs(t, in.Close(closing), context.Canceled)
		assert.ErrorContains(t, in.Close(ctx), "exit hook")
	})
}
