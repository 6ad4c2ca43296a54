package tests

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

// This leaves interpreters stuck for good, so it has a process of its own.
func TestPoolReplacesStuckMembersUpToItsLimit(t *testing.T) {
	if os.Getenv("PYHOST_TEST_CHILD") == "" {
		cmd := exec.CommandContext(patiently(t), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "PYHOST_TEST_CHILD=1")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	began := newPipe(t)
	ctx, rt := startUnclosed(t, withGIL())
	pool, err := rt.NewPool(ctx, pyhost.PoolConfig{
		Size: 1, StuckAfter: 300 * time.Millisecond, MaxAbandoned: 1,
		Interpreter: pyhost.InterpreterConfig{Setup: `
import operator, os, re
pattern = re.compile(r'(x+)+y')
def stuck(fd):  # no bytecode comes between the two, so nothing can be raised there
    list(map(operator.call, [os.write, re.Pattern.fullmatch], [fd, pattern], [b'.', 'x' * 60]))
async def stuck_in_loop(fd): stuck(fd)`},
	})
	require.NoError(t, err)
	stick := func(function string) {
		_, err := pyhost.Call[any](began.cancelOnEvent(ctx), pool, function, began.w.Fd())
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, err, pyhost.ErrMayHaveRun)
	}

	stick("stuck")
	assert.Equal(t, 2, eval[int](t, pool.Key("queued behind it"), "1 + 1"))
	assert.Equal(t, 1, pool.Stats().Abandoned)

	stick("stuck_in_loop") // its worker is free, and could answer a call before the loop has the GIL back
	awaitStats(t, pool, func(s pyhost.PoolStats) bool { return s.Abandoned == 2 })
	_, err = pyhost.Eval[int](ctx, pool, "1 + 1")
	require.ErrorIs(t, err, pyhost.ErrPoolDown)
	require.ErrorIs(t, err, pyhost.ErrStuck)
	require.ErrorIs(t, err, pyhost.ErrNotRun)
	if python.FreeThreaded { // which cannot end any interpreter until all threads of the process stand still
		require.ErrorIs(t, rt.Close(briefly(t)), context.DeadlineExceeded)
	} else {
		require.ErrorIs(t, pool.Reload(ctx, pyhost.InterpreterConfig{}), pyhost.ErrPoolDown)
		require.ErrorIs(t, pool.Close(ctx), pyhost.ErrStuck)
		require.ErrorIs(t, rt.Close(ctx), pyhost.ErrStuck)
	}
	if !t.Failed() {
		os.Exit(0) // before the check for goroutines that are left
	}
}
