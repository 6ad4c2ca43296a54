package cpython

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/preconfig"
	"github.com/pyhost/pyhost/runtimeactor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestDeclarationsMatchTheRealHeaders(t *testing.T) {
	python, err := pyfind.Find(t.Context(), "")
	require.NoError(t, err)
	headers := filepath.Join(python.BasePrefix, "include", python.Name())
	out, err := exec.CommandContext(t.Context(), "cc", "-fsyntax-only", "-I.", "-I"+headers,
		fmt.Sprint("-DGO_MAX_DEPTH=", codec.MaxDepth), fmt.Sprint("-DGO_MAX_SIZE=", codec.MaxSize),
		fmt.Sprint("-DGO_MAX_NAMES=", codec.MaxNames), fmt.Sprint("-DGO_MAX_DYNAMIC_NAMES=", codec.MaxDynamicNames),
		fmt.Sprint("-DGO_MAX_NAME_LENGTH=", codec.MaxNameLength), fmt.Sprint("-DGO_MAX_NAME_PARTS=", codec.MaxNameParts),
		"testdata/declarations.c").CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func startRuntime(t *testing.T) (context.Context, *runtimeactor.Client) {
	ctx := t.Context()
	python, err := pyfind.Find(ctx, "")
	require.NoError(t, err)
	eng, err := New(Config{Python: python, SwitchInterval: time.Millisecond, Preconfig: preconfig.Config{UTF8Mode: 1}})
	require.NoError(t, err)
	rt := runtimeactor.Spawn(eng, time.Millisecond, slog.Default())
	require.NoError(t, rt.Advance(ctx, messages.Initialized))
	return ctx, rt
}

func TestCloseLeavesNoThreadStateOrActor(t *testing.T) {
	ctx, rt := startRuntime(t)

	var all []*interpreter
	for _, req := range []messages.Create{{Main: true}, {SharedGIL: true}, {}} {
		in, err := rt.Create(ctx, req)
		require.NoError(t, err)
		in.Send(messages.Resize{Threads: 3})
		entry, err := in.Ensure(ctx)
		require.NoError(t, err)
		require.NoError(t, entry.Release())
		all = append(all, in.Home().Native.(*interpreter))
	}
	assert.GreaterOrEqual(t, rt.System.Live(), 1+3*(1+3+1))

	// A thread state that the engine has forgotten would make this fail.
	require.NoError(t, rt.Close(ctx))
	assert.Zero(t, rt.System.Live())
	for _, in := range all {
		assert.Len(t, in.threads, 1, "only the first, which went with interpreter %d", in.id)
	}
	for state := range interpreters.Range {
		t.Errorf("interpreter %v is still registered", state)
	}
}

func TestEventsNobodyWantsStayInC(t *testing.T) {
	ctx, rt := startRuntime(t)
	var interpreters [2]*interpactor.Client
	for i := range interpreters {
		var err error
		interpreters[i], err = rt.Create(ctx, messages.Create{})
		require.NoError(t, err)
	}
	refuse := func(any, int64, string, []any) error { return errors.New("no") }
	require.NoError(t, rt.AddAuditHook(ctx, &messages.AuditHook{Interpreter: engine.EveryInterpreter, Events: []string{"app"}, Func: refuse}))
	require.NoError(t, rt.AddAuditHook(ctx, &messages.AuditHook{Interpreter: interpreters[1].Home().Native.ID(), Func: refuse}))

	before, call := crossings.Load(), interpreters[0].Home().NewCall()
	call.Op, call.Text = engine.Exec, "import json, sys\nfor _ in range(100): id(sys._getframe())\ntry: sys.audit('app')\nexcept RuntimeError as e: kept = e"
	require.NoError(t, interpreters[0].Submit(ctx, call))
	assert.EqualValues(t, 1, crossings.Load()-before)

	require.NoError(t, rt.Close(ctx))
	for _, held := range capsules.Range {
		t.Errorf("%v is still held for Python", held)
	}
}
