package tests

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func TestForkEndsWhereItWouldReturnToGo(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	for _, where := range []pyhost.Placement{pyhost.Main, pyhost.Process} {
		in := open(t, rt, pyhost.InterpreterConfig{Placement: where, Setup: `
import io, os, sys, warnings
warnings.simplefilter('ignore')
def fork(then):
    if pid := os.fork(): return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    sys.stderr = io.StringIO()
    exec(then)`})
		for then, want := range map[string]int{"pass": 0, "sys.exit()": 0, "sys.exit(3)": 3, "sys.exit('why')": 1, "1/0": 1} {
			got, err := pyhost.Call[int](ctx, in, "fork", then)
			require.NoError(t, err)
			assert.Equal(t, want, got, then)
		}
		assert.Equal(t, 4, eval[int](t, in, "fork('sys.exit(4)')"))
	}
}

func TestACallThatRanIsNeverSaidNotTo(t *testing.T) {
	var refusal error
	ctx, in := hostWith(t, map[string]any{"nested": func(ctx context.Context) error {
		ended, cancel := context.WithCancel(ctx)
		cancel()
		refusal = pyhost.Caller(ctx).Exec(ended, "pass")
		return refusal
	}}, "")
	err := in.Exec(ctx, "host.nested()")
	require.ErrorIs(t, refusal, pyhost.ErrNotRun)
	assert.NotErrorIs(t, err, pyhost.ErrNotRun)
	assert.ErrorIs(t, err, refusal)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestHostMayIgnoreSIGCHLD(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in, exited := child(t, rt, pyhost.ProcessConfig{}, "")
	signal.Ignore(syscall.SIGCHLD)
	defer func() { // Reset alone does not undo Ignore
		c := make(chan os.Signal, 1)
		signal.Notify(c, syscall.SIGCHLD)
		signal.Stop(c)
	}()
	assert.Equal(t, -1, errorAs[*pyhost.CrashError](t, in.Exec(ctx, "os._exit(3)")).ExitCode)
	exited()
	assert.Error(t, in.Close(ctx))
}

func TestStoppedChildIsKilledHoweverManyCallsItHas(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	const calls = 2000
	in, exited := child(t, rt, pyhost.ProcessConfig{KillAfter: 200 * time.Millisecond}, `
import asyncio
waiting = []
async def wait():
    waiting.append(0)
    await asyncio.Event().wait()`)
	pid := eval[int](t, in, "os.getpid()")
	running, cancel := context.WithCancel(ctx)
	var callers sync.WaitGroup
	for range calls {
		callers.Go(func() {
			_, err := pyhost.Call[any](running, in, "wait")
			assert.ErrorIs(t, err, context.Canceled)
		})
	}
	for eval[int](t, in, "len(waiting)") < calls {
		continue
	}
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	cancel()
	callers.Wait()
	exited()
	assert.ErrorIs(t, in.Close(ctx), pyhost.ErrStuck)
}

func TestChildIsNotKilledForASlowGoFunction(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	const killAfter = 500 * time.Millisecond
	for _, function := range []string{"host:slow", "later"} {
		running, cancel := context.WithCancel(ctx)
		slow := func() {
			cancel()
			<-time.After(2 * killAfter)
		}
		in := open(t, rt, pyhost.InterpreterConfig{
			Placement: pyhost.Process, Process: pyhost.ProcessConfig{KillAfter: killAfter},
			Modules: []pyhost.Module{{Name: "host", Members: map[string]any{"slow": slow}}}, Setup: "import host\nasync def later(): host.slow()",
		})
		_, err := pyhost.Call[any](running, in, function)
		assert.ErrorIs(t, err, context.Canceled)
		assert.NoError(t, errors.Join(in.Exec(ctx, "pass"), in.Close(ctx)), function)
	}
}

func TestPoolOutlivesABroadcastThatCrashesEveryMember(t *testing.T) {
	ctx, _, pool := openPool(t, pyhost.PoolConfig{Size: 2, MaxRestarts: 1, Interpreter: pyhost.InterpreterConfig{Placement: pyhost.Process}})
	_, _ = pyhost.Broadcast[any](ctx, pool, "os:_exit", 1)
	awaitStats(t, pool, func(s pyhost.PoolStats) bool { return s.Lost == 2 })
	assert.Equal(t, 1, eval[int](t, pool, "1"))
}
