package pyprof_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/pyprof"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const source = `
import hashlib, threading, time
def burn(seconds=0.15):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(1000))
def digest():
    data, end = bytes(1 << 24), time.thread_time() + 0.15
    while time.thread_time() < end: hashlib.sha256(data)
def nap(seconds=0.15): time.sleep(seconds)
def alternate():
    for _ in range(8): burn(0.02); nap(0.02)
def in_thread():
    thread = threading.Thread(target=digest)
    thread.start(); thread.join()
    return thread.native_id
`

var placements = map[string]pyhost.Placement{"sub": pyhost.Subinterpreter, "main": pyhost.Main, "process": pyhost.Process}

func newRuntime(t *testing.T, cfg pyhost.Config) *pyhost.Runtime {
	rt, err := pyhost.Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, rt.Close(context.Background())) })
	return rt
}

func newInterpreter(t *testing.T, rt *pyhost.Runtime, placement pyhost.Placement) *pyhost.Interpreter {
	in, err := rt.NewInterpreter(t.Context(), pyhost.InterpreterConfig{Setup: source, Placement: placement})
	require.NoError(t, err)
	return in
}

// leaf is the time of the samples that end in one function.
type leaf struct {
	cpu, wall time.Duration
	labels    map[string][]string
}

func record(t *testing.T, rt *pyhost.Runtime, work func()) map[string]leaf {
	profiler, err := pyprof.Start(t.Context(), rt, pyprof.Config{Rate: 250})
	require.NoError(t, err)
	work()
	var file bytes.Buffer
	require.NoError(t, profiler.Stop(&file))
	parsed, err := profile.Parse(&file)
	require.NoError(t, err)
	for _, fn := range parsed.Function {
		assert.NotContains(t, fn.Filename, "<pyhost")
	}
	leaves := map[string]leaf{}
	for _, s := range parsed.Sample {
		name := s.Location[0].Line[0].Function.Name
		leaves[name] = leaf{leaves[name].cpu + time.Duration(s.Value[0]), leaves[name].wall + time.Duration(s.Value[1]), s.Label}
	}
	return leaves
}

func TestRunningIsToldFromWaitingInEveryPlacement(t *testing.T) {
	rt := newRuntime(t, pyhost.Config{})
	for name, placement := range placements {
		t.Run(name, func(t *testing.T) {
			var in *pyhost.Interpreter
			var thread int
			got := record(t, rt, func() { // it comes and goes within the profile
				in = newInterpreter(t, rt, placement)
				var err error
				thread, err = pyhost.Eval[int](t.Context(), in, "alternate() or in_thread()")
				require.NoError(t, err)
				require.NoError(t, in.Close(t.Context()))
			})
			assert.Greater(t, got["burn"].cpu, got["nap"].cpu, "a sleep does not pay for the work before it")
			assert.Greater(t, got["nap"].wall, got["nap"].cpu)
			assert.Greater(t, got["digest"].cpu, got["Thread.join"].cpu, "C code without the GIL is running")
			assert.Positive(t, got["Thread.join"].wall)
			assert.Equal(t, map[string][]string{"interpreter": {fmt.Sprint(in.ID())}, "thread": {strconv.Itoa(thread)}}, got["digest"].labels)
		})
	}
}

func TestBlockingWithTheGILIsNoCPUTime(t *testing.T) {
	rt := newRuntime(t, pyhost.Config{})
	in := newInterpreter(t, rt, pyhost.Subinterpreter)
	require.NoError(t, in.Exec(t.Context(), "import ctypes\nusleep = ctypes.PyDLL(None).usleep\ndef stuck(): usleep(300_000)"))
	got := record(t, rt, func() { require.NoError(t, in.Exec(t.Context(), "burn(); stuck()")) })
	assert.Positive(t, got["stuck"].wall)
	assert.Greater(t, got["burn"].cpu, got["stuck"].cpu)
}

func TestCodeAtAReusedAddressHasItsOwnName(t *testing.T) {
	rt := newRuntime(t, pyhost.Config{})
	in := newInterpreter(t, rt, pyhost.Subinterpreter)
	got := record(t, rt, func() {
		require.NoError(t, in.Exec(t.Context(), `
for name in "abcd":
    nap.__code__ = nap.__code__.replace(co_qualname=name)
    nap()`))
	})
	for _, name := range []string{"a", "b", "c", "d"} {
		assert.Contains(t, got, name)
	}
}

func TestEachOfManyIdleInterpretersIsSeenToWake(t *testing.T) {
	const size = 20
	rt := newRuntime(t, pyhost.Config{})
	pool, err := rt.NewPool(t.Context(), pyhost.PoolConfig{Size: size, Interpreter: pyhost.InterpreterConfig{Setup: "import _interpreters, time"}})
	require.NoError(t, err)
	got := record(t, rt, func() {
		require.NoError(t, pool.Exec(t.Context(), "exec('def nap{0}(): time.sleep(0.5)\\nnap{0}()'.format(_interpreters.get_current()[0]))"))
	})
	for id := 1; id <= size; id++ {
		assert.Contains(t, got, fmt.Sprint("nap", id))
	}
}

func TestAStoppedChildHoldsUpNobody(t *testing.T) {
	rt := newRuntime(t, pyhost.Config{})
	stopped, child, sub := newInterpreter(t, rt, pyhost.Process), newInterpreter(t, rt, pyhost.Process), newInterpreter(t, rt, pyhost.Subinterpreter)
	pid, err := pyhost.Call[int](t.Context(), stopped, "os:getpid")
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	defer func() { assert.NoError(t, syscall.Kill(pid, syscall.SIGCONT)) }()
	got := record(t, rt, func() {
		require.NoError(t, sub.Exec(t.Context(), "burn()"))
		require.NoError(t, child.Exec(t.Context(), "digest()"))
	})
	assert.Positive(t, got["burn"].cpu)
	assert.Positive(t, got["digest"].cpu)
}

func TestStopReturnsThoughAStoppedChildsLinkIsFull(t *testing.T) {
	rt := newRuntime(t, pyhost.Config{})
	child := newInterpreter(t, rt, pyhost.Process)
	pid, err := pyhost.Call[int](t.Context(), child, "os:getpid")
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	var adding sync.WaitGroup
	defer adding.Wait()
	defer func() { assert.NoError(t, syscall.Kill(pid, syscall.SIGCONT)) }()
	adding.Go(func() { // the name is more than the link holds
		assert.NoError(t, child.AddAuditHook(t.Context(), func(pyhost.AuditEvent) error { return nil }, strings.Repeat("x", 8<<20)))
	})
	for range 2 { // the first may be ahead of the hook
		assert.Empty(t, record(t, rt, func() {}))
	}
}

func TestBareEngineIsProfiled(t *testing.T) {
	rt := newRuntime(t, pyhost.Config{Engine: pyhost.Bare})
	th, err := rt.Ensure(t.Context())
	require.NoError(t, err)
	require.NoError(t, th.VM().PushFrame(pyhost.Frame{Function: "loop"}))
	got := record(t, rt, func() {}) // Stop takes a last sample
	require.NoError(t, th.VM().PopFrame(nil))
	require.NoError(t, th.Release())
	assert.Positive(t, got["loop"].cpu)
}

func TestSamplingEndsWithItsContextOrRuntime(t *testing.T) {
	rt := newRuntime(t, pyhost.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, err := pyprof.Start(ctx, rt, pyprof.Config{})
	require.NoError(t, err)
	closed, err := pyprof.Start(t.Context(), rt, pyprof.Config{})
	require.NoError(t, err)
	cancel()
	<-cancelled.Done()
	require.NoError(t, rt.Close(t.Context()))
	<-closed.Done()
	assert.NoError(t, closed.Stop(io.Discard))
	assert.ErrorIs(t, closed.Stop((*os.File)(nil)), os.ErrInvalid)

	_, err = pyprof.Start(ctx, rt, pyprof.Config{})
	assert.ErrorIs(t, err, context.Canceled)
	_, err = pyprof.Start(t.Context(), rt, pyprof.Config{})
	assert.ErrorIs(t, err, pyhost.ErrClosed)
	_, err = pyprof.Start(t.Context(), rt, pyprof.Config{Rate: -1})
	assert.ErrorContains(t, err, "the rate is -1")
}
