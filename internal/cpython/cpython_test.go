package cpython

import (
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/preconfig"
	"github.com/pyhost/pyhost/runtimeactor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestDeclarationsMatchTheRealHeaders(t *testing.T) {
	python, err := pyfind.Find(t.Context(), "")
	require.NoError(t, err)
	headers := filepath.Join(python.BasePrefix, "include", "python"+pyfind.Series)
	out, err := exec.CommandContext(t.Context(), "cc", "-fsyntax-only", "-I.", "-I"+headers,
		fmt.Sprint("-DGO_MAX_DEPTH=", codec.MaxDepth), fmt.Sprint("-DGO_MAX_SIZE=", codec.MaxSize),
		"testdata/declarations.c").CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestCloseLeavesNoThreadStateOrActor(t *testing.T) {
	ctx := t.Context()
	eng, err := New(ctx, Config{SwitchInterval: time.Millisecond, Preconfig: preconfig.Config{UTF8Mode: 1}})
	require.NoError(t, err)
	rt := runtimeactor.Spawn(eng, time.Millisecond, slog.Default())
	require.NoError(t, rt.Advance(ctx, messages.Initialized))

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
