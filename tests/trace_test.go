package tests

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

const traced = `exec(compile('''
def numbers():
    yield 1
class Thing:
    def fail(self):
        divmod(1, 0)
def stepped():
    return 5
def story():
    total = sum(numbers())
    try:
        Thing().fail()
    except ZeroDivisionError:
        total += stepped()
    return total
''', 'traced.py', 'exec'))
`

func describeEvent(e pyhost.TraceEvent) string {
	arg := e.Arg()
	if raised, ok := arg.(*pyhost.Error); ok {
		arg = raised.Type
	} else if arg == nil {
		arg = "None"
	}
	return fmt.Sprint(e.Kind, " ", e.Function, " ", e.Line, " ", e.Offset, " ", arg)
}

func TestTraceEventsMatchPython(t *testing.T) {
	const inPython = traced + `
import sys
def tracer(frame, event, arg):
    if frame.f_code.co_filename == 'traced.py':
        frame.f_trace_opcodes = frame.f_code.co_name == 'stepped'
        shown = arg[0].__name__ if event == 'exception' else arg.__qualname__ if event.startswith('c_') else arg
        log.append(f'{event} {frame.f_code.co_qualname} {frame.f_lineno} {frame.f_lasti} {shown}')
    return tracer
log = []
sys.%s(tracer); story(); sys.%[1]s(None)
print(*log, sep='\n')`
	ctx, in := host(t, traced)
	kinds := map[pyhost.TraceKind]bool{}
	for name, set := range map[string]func(context.Context, pyhost.TraceFunc) error{"settrace": in.SetTrace, "setprofile": in.SetProfile} {
		var j journal
		require.NoError(t, set(ctx, func(e pyhost.TraceEvent) error {
			if kinds[e.Kind] = true; e.Function == "stepped" {
				e.TraceOpcodes()
			}
			j.add("%s", describeEvent(e))
			return nil
		}))
		_, err := pyhost.Call[int](ctx, in, "story")
		require.NoError(t, err)
		require.NoError(t, set(ctx, nil))
		require.NoError(t, in.Exec(ctx, "story()"))
		assert.Equal(t, plainPython(t, fmt.Sprintf(inPython, name)), strings.Join(j.take(), "\n"), name)
	}
	assert.Len(t, kinds, 8)
}

func calls(j *journal, tag string) pyhost.TraceFunc {
	return func(e pyhost.TraceEvent) error {
		if e.Kind == pyhost.TraceCall && e.Function == "stepped" {
			j.add("%s", tag)
		}
		return nil
	}
}

func TestTracerForAllReachesLaterThreads(t *testing.T) {
	ctx, in := host(t, traced)
	var j journal
	require.NoError(t, in.SetTrace(ctx, calls(&j, "trace")))
	require.NoError(t, in.SetProfile(ctx, calls(&j, "profile")))
	th := ensure(t, in)
	for _, target := range []pyhost.Target{th, in.Pending()} {
		require.NoError(t, target.Exec(ctx, "stepped()"))
	}
	release(t, th)
	require.NoError(t, in.Exec(ctx, "import sys, threading; t = threading.Thread(target=stepped); t.start(); t.join()"))
	require.NoError(t, in.Exec(ctx, "old = sys.gettrace(); sys.settrace(None); sys.settrace(old); stepped()"))
	assert.ElementsMatch(t, strings.Fields(strings.Repeat("trace profile ", 4)), j.take())
}

func TestOwnTracerEndsWithRelease(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{})
		step := func(th *pyhost.Thread) error {
			if rt.Engine() == pyhost.CPython {
				return th.Exec(ctx, "def stepped(): pass\nstepped()")
			}
			return errors.Join(th.VM().PushFrame(pyhost.Frame{Function: "stepped"}), th.VM().PopFrame(nil))
		}
		var j journal
		require.NoError(t, in.SetTrace(ctx, calls(&j, "all")))
		runOnOneOSThread(func() {
			th := ensure(t, in)
			require.NoError(t, th.SetTrace(ctx, calls(&j, "own")))
			require.NoError(t, step(th))
			require.NoError(t, pyhost.Do(ctx, in, step))
			release(t, th)
			th = ensure(t, in)
			require.NoError(t, step(th))
			release(t, th)
		})
		assert.Equal(t, []string{"own", "all", "all"}, j.take())
	})
}

func TestFailingTracerIsUninstalled(t *testing.T) {
	ctx, in := host(t, traced)
	enough := errors.New("enough")
	var late pyhost.TraceEvent
	require.NoError(t, in.SetTrace(ctx, func(e pyhost.TraceEvent) error {
		late = e
		return errors.Join(e.Thread.Exec(ctx, "stepped()"), enough)
	}))
	_, err := pyhost.Call[int](ctx, in, "story")
	assert.ErrorIs(t, err, enough)
	assert.Equal(t, "story", late.Function, "a tracer is not traced")
	assert.Nil(t, late.Arg())
	assert.Equal(t, 6, eval[int](t, in, "story()"))
}

func TestAuditHookVetoesATracer(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		in := open(t, rt, pyhost.InterpreterConfig{})
		if rt.Engine() == pyhost.CPython {
			require.NoError(t, in.Exec(ctx, "import sys; sys.unraisablehook = lambda report: None"))
		}
		require.NoError(t, in.AddAuditHook(ctx, func(pyhost.AuditEvent) error { return errors.New("vetoed") }, "sys.settrace"))
		assert.ErrorContains(t, in.SetTrace(ctx, calls(nil, "")), "vetoed")
		assert.NoError(t, in.SetProfile(ctx, calls(nil, "")))
	})
}

func TestBareThreadKeepsFramesAndExceptions(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{Engine: pyhost.Bare})
	in := open(t, rt, pyhost.InterpreterConfig{})
	th := ensure(t, in)
	defer release(t, th)
	var trace, profile journal
	require.NoError(t, th.SetTrace(ctx, func(e pyhost.TraceEvent) error {
		if trace.add("%s", describeEvent(e)); e.Kind == pyhost.TraceLine {
			e.TraceOpcodes()
		}
		return nil
	}))
	require.NoError(t, th.SetProfile(ctx, func(e pyhost.TraceEvent) error { profile.add("%v", e.Kind); return nil }))
	vm, outer := th.VM(), &pyhost.Error{Type: "KeyError"}
	require.NoError(t, errors.Join(
		vm.PushFrame(pyhost.Frame{File: "a.py", Line: 1, Function: "f"}), vm.Emit(pyhost.TraceOpcode, nil), vm.SetLine(2),
		vm.Emit(pyhost.TraceOpcode, nil), vm.Emit(pyhost.TraceCCall, "len"), vm.PushException(outer), vm.PushException(nil),
	))

	threads, err := in.Threads(ctx)
	require.NoError(t, err)
	assert.Equal(t, pyhost.ThreadState{
		Interpreter: in.ID(), ID: th.ID(), Role: "guest", Depth: 1, HoldsGIL: true,
		Frames: []pyhost.Frame{{File: "a.py", Line: 2, Function: "f"}}, Handling: []string{"KeyError"},
	}, threads[0])
	handled, err := th.Exception(ctx)
	require.NoError(t, err)
	assert.Same(t, outer, handled)

	require.NoError(t, errors.Join(vm.PopException(), vm.PopException(), vm.PopFrame(9)))
	assert.Equal(t, []string{"call f 1 0 None", "line f 2 0 None", "opcode f 2 0 None", "return f 2 0 9"}, trace.take())
	assert.Equal(t, []string{"call", "c_call", "return"}, profile.take())
	assert.ErrorContains(t, vm.PopFrame(nil), "empty")
	assert.ErrorContains(t, vm.PopException(), "empty")
}

// runOnOneOSThread makes each Ensure in fn reuse one thread state.
func runOnOneOSThread(fn func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	fn()
}
