package tests

// Hooks at awkward moments.

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func TestHookInTheFinalizerOfAnEvictedThreadState(t *testing.T) {
	ctx, in := host(t, `
import sys, threading
local = threading.local()
class Loud:
    def __del__(self): sys.audit('finalized')`)
	var seen atomic.Int32
	require.NoError(t, in.AddAuditHook(ctx, func(pyhost.AuditEvent) error { seen.Add(1); return nil }, "finalized"))
	for range 1100 {
		var wg sync.WaitGroup
		wg.Go(func() {
			runtime.LockOSThread() // so that it ends with the goroutine
			th := ensure(t, in)
			assert.NoError(t, th.Exec(ctx, "local.value = Loud()"))
			release(t, th)
		})
		wg.Wait()
	}
	assert.Positive(t, seen.Load())
}

func TestPendingCallInsideAHookIsAudited(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: "import sys; over = False"})
	started, veto := newPipe(t), errors.New("veto")
	require.NoError(t, in.AddAuditHook(ctx, func(e pyhost.AuditEvent) error {
		if e.Name == "forbidden" {
			return veto
		}
		return e.Thread.Exec(ctx, started.pySend(".")+"\nwhile not over: pass")
	}, "slow", "forbidden"))
	done := async(func() error { return pyhost.Audit(ctx, in, "slow") })
	started.wait()
	assert.ErrorIs(t, pyhost.Audit(ctx, rt.Pending(), "forbidden"), veto)
	require.NoError(t, errors.Join(rt.Pending().Exec(ctx, "over = True"), <-done))
}

func TestVetoOfImportsDoesNotSkipJoiningThreads(t *testing.T) {
	var finished atomic.Bool
	ctx, in := hostWith(t, map[string]any{"finish": func() { finished.Store(true) }}, `
import threading
closing = threading.Event()
threading._register_atexit(closing.set)
threading.Thread(target=lambda: closing.wait() and host.finish()).start()`)
	var calls atomic.Int32
	require.NoError(t, in.AddAuditHook(ctx, func(pyhost.AuditEvent) error { calls.Add(1); return &pyhost.Error{Type: "policy.Denied"} }, "import"))
	assert.ErrorContains(t, in.Exec(ctx, "import colorsys"), "policy.Denied")
	assert.Less(t, calls.Load(), int32(10), "raising the veto imports nothing")
	require.NoError(t, in.Close(ctx))
	assert.True(t, finished.Load())
}

func TestVetoOfAnyStepOfTheStart(t *testing.T) {
	veto := errors.New("veto")
	for n := int32(1); n < 60; n += 3 {
		ctx, rt := unstarted(t, pyhost.Config{})
		var seen atomic.Int32
		require.NoError(t, rt.AddAuditHook(ctx, func(pyhost.AuditEvent) error {
			if _, err := rt.Ensure(ctx); seen.Add(1) == n || err == nil {
				return veto
			}
			return nil
		}))
		if err := rt.Advance(ctx, pyhost.Initialized); err != nil {
			assert.ErrorIs(t, err, veto, n)
		} else {
			assert.Greater(t, n, int32(40), "site forgives some failures")
			require.NoError(t, rt.Close(ctx))
		}
	}
	ctx, rt := start(t, pyhost.Config{})
	require.NoError(t, rt.AddAuditHook(ctx, func(pyhost.AuditEvent) error { return veto }, "import"))
	_, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})
	assert.ErrorIs(t, err, veto)
}

func TestConversionDoesNotSwallowExceptions(t *testing.T) {
	started := newPipe(t)
	ctx, in := host(t, `
import collections, sys, threading, time
class Slow(collections.UserDict):
    def items(self):
        `+started.pySend(".")+`
        time.sleep(0.05)
        return []
def loop():
    while True: sys.audit('app', Slow())`)
	require.NoError(t, in.AddAuditHook(ctx, func(pyhost.AuditEvent) error { return nil }, "app"))
	done := async(func() error { return in.Exec(ctx, "sys.audit('app', Slow()); time.sleep(1000)") })
	started.wait()
	require.NoError(t, in.Interrupt(ctx))
	assert.Equal(t, "KeyboardInterrupt", exception(t, <-done).Type)

	require.NoError(t, in.Exec(ctx, "threading.Thread(target=loop, daemon=True).start()"))
	started.wait()
	assert.NoError(t, in.Close(ctx))
}

func TestRemovedTracerStaysAway(t *testing.T) {
	ctx, in := host(t, "import sys\ndef numbers():\n    yield 1\n    yield 2\nit = numbers()")
	events := 0
	require.NoError(t, in.SetTrace(ctx, func(e pyhost.TraceEvent) error { events++; e.TraceOpcodes(); return nil }))
	require.NoError(t, errors.Join(in.Exec(ctx, "next(it)"), in.SetTrace(ctx, nil)))
	before := events
	require.NoError(t, in.Exec(ctx, "sys.settrace(lambda *event: None); next(it); sys.settrace(None)"))
	assert.Equal(t, before, events)
}

func TestPathPolicySeesWhatOpenCodeOpens(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Setup: "import io"})
	require.NoError(t, rt.SetOpenCode(ctx, func(path string) (io.Reader, error) { return os.Open(path) }))
	require.NoError(t, rt.AddAuditHook(ctx, func(e pyhost.AuditEvent) error { return map[any]error{"/dev/null": fs.ErrPermission}[e.Args[0]] }, "open"))
	assert.ErrorIs(t, in.Exec(ctx, "io.open_code('/dev/null')"), fs.ErrPermission)
}

func TestHooksThatWouldWaitForThemselves(t *testing.T) {
	ctx, rt := startUnclosed(t, pyhost.Config{Flags: []string{"-Xtracemalloc"}})
	th, err := rt.Ensure(ctx)
	require.NoError(t, err)
	require.NoError(t, rt.AddAuditHook(ctx, func(pyhost.AuditEvent) error { return nil }, "app"))
	release(t, th)
	require.NoError(t, rt.AtExit(ctx, func() error { return rt.Close(ctx) }))
	assert.ErrorContains(t, rt.Close(ctx), "would wait for")
}

func TestSnapshotHasInterpretersThatPythonMade(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in := open(t, rt, pyhost.InterpreterConfig{Setup: "from concurrent import interpreters; made = interpreters.create()"})
	snapshot, err := rt.Snapshot(ctx)
	require.NoError(t, err)
	assert.Equal(t, eval[int64](t, in, "made.id"), snapshot.Interpreters[0].ID)
	require.NoError(t, in.Exec(ctx, "made.close()"))
}
