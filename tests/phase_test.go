package tests

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/preconfig"
)

func unstarted(t *testing.T, cfg pyhost.Config) (context.Context, *pyhost.Runtime) {
	t.Helper()
	ctx := patiently(t)
	cfg.Python = python.Executable
	rt, err := pyhost.New(ctx, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = rt.Close(ctx) })
	return ctx, rt
}

func TestEveryPhaseIsSeen(t *testing.T) {
	for _, engine := range []pyhost.Engine{pyhost.CPython, pyhost.Bare} {
		ctx, rt := unstarted(t, pyhost.Config{Engine: engine})
		phases := rt.Phases(ctx)
		require.NoError(t, rt.Advance(ctx, pyhost.Initialized))
		require.NoError(t, rt.Close(ctx))
		assert.Equal(t, []pyhost.Phase{
			pyhost.Uninitialized, pyhost.Preinitializing, pyhost.Preinitialized, pyhost.CoreInitialized,
			pyhost.Initialized, pyhost.Finalizing, pyhost.Finalized,
		}, slices.Collect(phases))
		assert.ErrorIs(t, rt.Advance(ctx, pyhost.Initialized), pyhost.ErrClosed)
	}
}

func TestStopAtTheCoreAndFinishLater(t *testing.T) {
	ctx, rt := unstarted(t, pyhost.Config{Flags: []string{"-O"}})
	assert.ErrorContains(t, rt.Advance(ctx, pyhost.Finalizing), "cannot stop")
	require.NoError(t, rt.Advance(ctx, pyhost.Preinitialized))
	_, err := rt.Ensure(ctx)
	assert.ErrorIs(t, err, pyhost.ErrNotInitialized)
	assert.Zero(t, rt.MainThread())

	require.NoError(t, rt.Advance(ctx, pyhost.CoreInitialized))
	assert.Equal(t, pyhost.CoreInitialized, rt.Phase())
	require.NoError(t, rt.Pending().Exec(ctx, "import sys; early = hasattr(sys, 'path'), hasattr(sys, 'stdout'), 'encodings' in sys.modules"))
	assert.ErrorContains(t, rt.Pending().Exec(ctx, "import json"), "ModuleNotFoundError: No module named 'json'")
	_, err = rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})
	assert.ErrorIs(t, err, pyhost.ErrNotInitialized)

	require.NoError(t, rt.Advance(ctx, pyhost.Initialized))
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Setup: "import json, threading"})
	assert.Equal(t, []bool{false, false, false}, eval[[]bool](t, in, "early"))
	assert.Equal(t, 1, eval[int](t, in, "sys.flags.optimize"))
	assert.Equal(t, rt.MainThread(), eval[uint64](t, in, "threading.main_thread().ident"))
	require.NoError(t, rt.Close(ctx))
}

func TestCloseAtAnyPhaseLeavesTheProcessUsable(t *testing.T) {
	for _, phase := range []pyhost.Phase{pyhost.Uninitialized, pyhost.Preinitialized, pyhost.CoreInitialized} {
		handler, reported := errorLog()
		ctx, rt := unstarted(t, pyhost.Config{Pending: handler, Flags: []string{"-I"}})
		ran := false
		require.NoError(t, rt.AddPendingCall(ctx, func(*pyhost.Thread) error { ran = true; return nil }))
		if phase != pyhost.Uninitialized {
			require.NoError(t, rt.Advance(ctx, phase))
		}
		require.NoError(t, rt.Close(ctx), phase)
		assert.Equal(t, pyhost.Finalized, rt.Phase())
		if assert.Equal(t, phase == pyhost.CoreInitialized, ran); !ran {
			assert.ErrorIs(t, <-reported, pyhost.ErrNotRun)
		}
	}
	_, in := host(t, "import json, sys")
	assert.Equal(t, 0, eval[int](t, in, "sys.flags.isolated"))
}

func TestFailedStartLeavesTheProcessUsable(t *testing.T) {
	for flag, want := range map[string]string{"-Xutf8=7": `utf8 option value "7"`, "-Xint_max_str_digits=1": "int_max_str_digits", "-Z": `"-Z"`} {
		_, err := pyhost.Start(t.Context(), pyhost.Config{Python: python.Executable, Flags: []string{flag}})
		assert.ErrorContains(t, err, want)
	}
	ctx, rt := unstarted(t, pyhost.Config{})
	veto := errors.New("no imports")
	require.NoError(t, rt.AddAuditHook(ctx, func(e pyhost.AuditEvent) error {
		return map[any]error{"site": veto}[e.Args[0]]
	}, "import"))
	assert.ErrorIs(t, rt.Advance(ctx, pyhost.Initialized), veto)
	assert.Equal(t, pyhost.Finalized, rt.Phase())
	host(t, "import json")
}

func TestPreconfigApplies(t *testing.T) {
	const report = "f = sys.flags; r = [f.isolated, f.ignore_environment, f.utf8_mode, f.dev_mode, sys.getfilesystemencoding(), sys.get_int_max_str_digits()]"
	isolated := preconfig.Isolated()
	t.Setenv("PYTHONUTF8", "0")
	t.Setenv("PYTHONINTMAXSTRDIGITS", "700")
	for want, cfg := range map[string]pyhost.Config{
		"[0, 0, 1, False, 'utf-8', 700]":  {},
		"[0, 1, 0, False, 'ascii', 4300]": {Flags: []string{"-E", "-X", "utf8=0"}},
		"[1, 1, 1, True, 'utf-8', 4300]":  {Flags: []string{"-I", "-Xdev"}},
		"[1, 1, 0, False, 'ascii', 4300]": {Preconfig: &isolated},
	} {
		t.Run(want, func(t *testing.T) {
			_, rt := start(t, cfg)
			for _, placement := range []pyhost.Placement{pyhost.Subinterpreter, pyhost.Main} {
				in := open(t, rt, pyhost.InterpreterConfig{Placement: placement, Setup: "import sys; " + report})
				assert.Equal(t, want, eval[string](t, in, "repr(r)"))
			}
			assert.Panics(t, func() { _ = *(*int)(nil) }, "faulthandler has left Go its signal")
		})
	}
	_, err := pyhost.Start(t.Context(), pyhost.Config{Preconfig: &isolated, Flags: []string{"-O"}})
	assert.ErrorContains(t, err, "ParseArgv")
}

func TestDefaultLeavesLocaleAndEnvironmentAlone(t *testing.T) {
	t.Setenv("LC_ALL", "")
	t.Setenv("LC_CTYPE", "")
	t.Setenv("LANG", "C.UTF-8")
	_, in := host(t, "import locale, os")
	assert.Equal(t, []string{"C", ""}, eval[[]string](t, in, "[locale.setlocale(locale.LC_CTYPE), os.environ['LC_CTYPE']]"))
}

// Each runs in a process of its own, because a mistake would crash it.
func TestRestartWithAnotherAllocator(t *testing.T) {
	if os.Getenv("PYHOST_TEST_CHILD") == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "PYHOST_TEST_CHILD=1", "PYTHONMALLOC=")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	for _, allocator := range []preconfig.Allocator{0, preconfig.AllocatorDebug, preconfig.AllocatorMalloc, preconfig.AllocatorMimalloc, preconfig.AllocatorMallocDebug, 0} {
		pre := preconfig.Isolated()
		pre.Allocator = allocator
		if python.FreeThreaded && strings.HasPrefix(allocator.String(), "malloc") {
			_, err := pyhost.Start(t.Context(), pyhost.Config{Preconfig: &pre})
			assert.ErrorContains(t, err, "needs the mimalloc allocator")
			continue
		}
		ctx, rt := startUnclosed(t, pyhost.Config{Preconfig: &pre})
		for _, placement := range []pyhost.Placement{pyhost.Subinterpreter, pyhost.Main} {
			open(t, rt, pyhost.InterpreterConfig{Placement: placement, Setup: "import asyncio, ctypes, datetime, decimal, sqlite3, ssl; decimal.Decimal(value='1')"})
		}
		require.NoError(t, rt.Close(ctx))
	}
}

func TestTracemallocRefusesSubinterpreters(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{Flags: []string{"-Xtracemalloc"}})
	_, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})
	assert.ErrorContains(t, err, "tracemalloc")
	in := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main, Threads: 3, Setup: "import tracemalloc"})
	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		assert.True(t, eval[bool](t, target, "tracemalloc.is_tracing()"))
	})
}
