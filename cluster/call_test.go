package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
)

type point struct {
	X int `py:"x"`
}

func (point) PythonClass() string { return "Point" }

func TestCallsCarryValuesAndErrors(t *testing.T) {
	for name, placement := range map[string]pyhost.Placement{"sub": pyhost.Subinterpreter, "process": pyhost.Process} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			pool := w.pool(w.node("a", func(p *pyhost.PoolConfig, _ *cluster.Service, _ *cluster.NodeConfig) {
				p.Interpreter.Placement = placement
			}))

			assert.Equal(t, 3, call[int](w, pool, "add", 1, pyhost.Kw("b", 2)))
			value := map[string][]time.Duration{"k": {time.Second}}
			assert.Equal(t, value, call[map[string][]time.Duration](w, pool, "echo", value))
			assert.Equal(t, "Point4", call[string](w, pool, "norm", point{4}))
			assert.Equal(t, "a", call[string](w, pool.Pending(), "where"))
			assert.Equal(t, []int{0, 1, 2}, collect(w, pool, "count_later", 3))

			add, err := pyhost.Bind[func(context.Context, int, int) (int, error)](w.ctx, pool, "add")
			require.NoError(t, err)
			assert.Equal(t, 5, must(add(w.ctx, 2, 3)))

			var raised *pyhost.Error
			err = w.try(pool, "fail")
			require.ErrorAs(t, err, &raised)
			assert.NotErrorIs(t, err, pyhost.ErrNotRun)
			assert.Equal(t, "ValueError: bad", raised.Error())
			assert.Equal(t, "ZeroDivisionError", raised.Cause.Type)
			assert.Equal(t, "fail", raised.Frames[len(raised.Frames)-1].Function)

			_, err = pyhost.Call[int](w.ctx, pool, "where")
			assert.ErrorIs(t, err, pyhost.ErrConversion)
		})
	}
}

func TestEachCallerGetsItsOwnAnswer(t *testing.T) {
	w := newWorld(t)
	pool := w.pool(w.node("a", sized(2)), w.node("b"))
	var callers sync.WaitGroup
	for caller := range 64 {
		callers.Go(func() {
			target := []pyhost.Target{pool, pool.Key("k"), pool.Pending()}[caller%3]
			for i := range 15 {
				n, err := pyhost.Call[int](w.ctx, target, "add", caller*1000, i)
				assert.NoError(t, err)
				assert.Equal(t, caller*1000+i, n)
			}
		})
	}
	callers.Wait()
	assert.Zero(t, pool.Stats().InFlight)
}

// Together these are beyond what gRPC takes in one batch.
func TestLargeValuesCrossSideBySide(t *testing.T) {
	w := newWorld(t)
	pool := w.pool(w.node("a"))
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			sent := make([]byte, 1<<20+i)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(sent)
			got, err := pyhost.Call[[]byte](w.ctx, pool.Key("k"), "echo", sent)
			assert.NoError(t, err)
			assert.True(t, bytes.Equal(sent, got))
		})
	}
	callers.Wait()
}

func TestWhatCannotCrossDoesNotRun(t *testing.T) {
	w := newWorld(t)
	node := w.node("a", allowAll)
	pool := w.pool(node)
	object := must(pyhost.Eval[*pyhost.Object](w.ctx, node.pool, "object()"))
	defer func() { require.NoError(t, object.Close()) }()
	_, asObject := pyhost.Call[*pyhost.Object](w.ctx, pool, "put", "ran", true)
	for _, err := range []error{
		asObject,
		w.try(pool, "put", "ran", object),
		w.try(pool, "put", "ran", pyhost.Pass(func() {})),
		pyhost.Do(w.ctx, pool, func(*pyhost.Thread) error { return nil }),
		firstError[*pyhost.Object](w, pool, "put", "ran", true),
		firstError[int](w, pool, "put", "ran", object),
	} {
		w.requireAll(err, errors.ErrUnsupported, pyhost.ErrNotRun)
	}
	assert.Nil(t, call[any](w, pool, "get", "ran"))
}

func TestCancellationReachesPython(t *testing.T) {
	w := newWorld(t)
	pool := w.pool(w.node("a"))
	ctx, cancel := context.WithCancel(w.ctx)
	running := w.start(ctx, pool, "spin")
	w.expect("spinning")
	waiting := w.start(ctx, pool, "put", "ran", true)
	w.until(func() bool { return pool.Stats().Queued == 1 })
	cancel()
	w.requireAll(<-running, context.Canceled, pyhost.ErrMayHaveRun)
	w.requireAll(<-waiting, context.Canceled, pyhost.ErrNotRun)
	w.expect("cancelled")
	assert.Nil(t, call[any](w, pool, "get", "ran"), "and the late answer is not this call's")
}

func TestTheDeadlineReachesTheNode(t *testing.T) {
	w := newWorld(t)
	pool := w.pool(w.node("a"))
	ctx, cancel := context.WithTimeout(w.ctx, 20*time.Second)
	defer cancel()
	assert.InDelta(t, 15, must(pyhost.Call[time.Duration](ctx, pool, "deadline")).Seconds(), 5)

	ctx, cancel = context.WithTimeout(w.ctx, 100*time.Millisecond)
	defer cancel()
	w.requireAll(<-w.start(ctx, pool, "spin"), context.DeadlineExceeded)
	assert.Equal(t, 1, call[int](w, pool, "add", 1))
}

func TestAPendingCallInterruptsABusyInterpreter(t *testing.T) {
	w := newWorld(t)
	pool := w.pool(w.node("a", sized(2)), w.node("b"))
	key := pool.Key("k")
	for _, pending := range []pyhost.Target{key.Pending(), must(key.Pin(w.ctx)).Pending()} {
		running := w.start(w.ctx, key, "spin")
		w.expect("spinning")
		call[any](w, pending, "put", "stop", true)
		require.NoError(t, <-running)
	}
}

func TestExecReachesEveryInterpreter(t *testing.T) {
	w := newWorld(t)
	a, b := w.node("a", allowAll, sized(2)), w.node("b", allowAll)
	pool := w.pool(a, b)
	require.NoError(t, pool.Exec(w.ctx, "def seven(): return 7"))
	assert.Equal(t, []int{7, 7}, must(pyhost.Broadcast[int](w.ctx, a.pool, "seven")))
	assert.Equal(t, []int{7}, must(pyhost.Broadcast[int](w.ctx, b.pool, "seven")))
	assert.Equal(t, 8, must(pyhost.Eval[int](w.ctx, pool, "seven() + 1")))

	var raised *pyhost.Error
	require.ErrorAs(t, pool.Exec(w.ctx, "fail()"), &raised)
	assert.Equal(t, "ValueError", raised.Type)

	w.requireAll(w.pool(a, w.node("strict")).Exec(w.ctx, "pass"), pyhost.ErrMayHaveRun)
}

func TestAThreadGivesUpItsGILWhileItCalls(t *testing.T) {
	w := newWorld(t)
	node := w.node("a", func(p *pyhost.PoolConfig, _ *cluster.Service, _ *cluster.NodeConfig) { p.Interpreter.Threads = 2 })
	pool := w.pool(node)
	require.NoError(t, pyhost.Do(w.ctx, node.pool, func(*pyhost.Thread) error { return w.try(pool.Key("k"), "add", 1) }))
}

func TestPackagePyhostNeedsNeitherGRPCNorEtcd(t *testing.T) {
	heavy := func(pkg string) (found []string) {
		for dep := range strings.Lines(string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()))) {
			if strings.Contains(dep, "google.golang.org/grpc") || strings.Contains(dep, "go.etcd.io") {
				found = append(found, dep)
			}
		}
		return found
	}
	assert.Empty(t, heavy("github.com/pyhost/pyhost"))
	assert.NotEmpty(t, heavy("github.com/pyhost/pyhost/cluster"))
}
