package tests

// Go functions, streams and coroutines at awkward moments.

import (
	"context"
	"errors"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

func TestIteratorKeepsItsContextAcrossSteps(t *testing.T) {
	count := func(ctx context.Context) iter.Seq[int] {
		return func(yield func(int) bool) {
			for n := 0; n < 3 && ctx.Err() == nil && yield(n); n++ {
				continue
			}
		}
	}
	ctx, in := hostWith(t, map[string]any{"count": count, "later": pyhost.Async(count)}, "def wrapped(): yield from host.count()")
	for _, function := range []string{"wrapped", "host.count", "host.later"} {
		got, err := collect(pyhost.Stream[int](ctx, in, function))
		require.NoError(t, err)
		assert.Equal(t, []int{0, 1, 2}, got, function)
	}
}

func TestStreamHasItsOwnContextVariables(t *testing.T) {
	ctx, in := host(t, `
import contextvars
v = contextvars.ContextVar('v', default='outside')
def plain():
    token = v.set('inside'); yield v.get(); yield v.get(); v.reset(token)
async def asynchronous():
    token = v.set('inside'); yield v.get(); yield v.get(); v.reset(token)`)
	for _, function := range []string{"plain", "asynchronous"} {
		for seen, err := range pyhost.Stream[string](ctx, in, function) {
			require.NoError(t, err)
			assert.Equal(t, []string{"inside", "outside"}, []string{seen, eval[string](t, in, "v.get()")})
		}
	}
}

func TestCancelledStreamCleansUpAsItself(t *testing.T) {
	who := make(chan any)
	ctx, in := hostWith(t, map[string]any{"tell": func(ctx context.Context) { who <- ctx.Value(requestKey{}) }},
		"def items():\n    try: yield from range(9)\n    finally: host.tell()")
	mine, cancel := context.WithCancel(context.WithValue(ctx, requestKey{}, "me"))
	defer cancel()
	for range pyhost.Stream[int](mine, in, "items") {
		cancel()
	}
	assert.Equal(t, "me", <-who)
}

func TestEndedContextTakesNoItem(t *testing.T) {
	waiting := make(chan struct{})
	ctx, in := hostWith(t, map[string]any{"waiting": func() { waiting <- struct{}{} }},
		"async def receive(ch): host.waiting(); return await ch.arecv()")
	ch := pyhost.NewChannel[int](1)
	for n := range 50 {
		running, cancel := context.WithCancel(ctx)
		go func() { <-waiting; cancel() }()
		_, err := pyhost.Call[int](running, in, "receive", ch)
		require.ErrorIs(t, err, context.Canceled)
		require.NoError(t, ch.Send(ctx, n))
		_, err = ch.Recv(running)
		require.ErrorIs(t, err, context.Canceled)
		eval[any](t, in, "__import__('asyncio').sleep(0)")
		got, err := ch.Recv(ctx)
		require.Equal(t, []any{n, nil}, []any{got, err})
	}
}

func TestAwaitedGoInASyncCallSeesTheDeadline(t *testing.T) {
	running, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	ctx, in := hostWith(t, map[string]any{"wait": pyhost.Async(func(ctx context.Context) error {
		_, has := ctx.Deadline()
		assert.True(t, has)
		cancel()
		<-ctx.Done()
		return ctx.Err()
	}), "nothing": pyhost.Async(func() {})}, "import asyncio; asyncio.run(host.nothing())")
	assert.ErrorIs(t, in.Exec(running, "asyncio.run(host.wait())"), context.Canceled)
	assert.NoError(t, in.Exec(ctx, "pass"))
}

func TestLoopSurvives(t *testing.T) {
	failure, started := errors.New("failure"), make(chan struct{})
	ctx, in := hostWith(t, map[string]any{"fail": pyhost.Async(func() error { return failure }), "started": func() { close(started) }}, `
import asyncio
async def stop(): asyncio.get_running_loop().stop()
async def group():
    async with asyncio.TaskGroup() as tasks: tasks.create_task(host.fail())
async def spin():
    host.started()
    while True: pass`)
	eval[any](t, in, "stop()")
	_, err := pyhost.Call[any](ctx, in, "group")
	assert.ErrorIs(t, err, failure)

	// Cancellations pile up behind a task that keeps the loop.
	spinning, cancel := context.WithCancel(ctx)
	defer cancel()
	done := async(func() error { _, err := pyhost.Call[any](spinning, in, "spin"); return err })
	<-started
	var group errgroup.Group
	for range 100 {
		group.Go(func() error { _, err := pyhost.Call[any](briefly(t), in, "asyncio:sleep", 0); return err })
	}
	assert.ErrorIs(t, group.Wait(), context.DeadlineExceeded)
	cancel()
	assert.ErrorIs(t, <-done, context.Canceled)
	assert.Equal(t, 1, eval[int](t, in, "asyncio.sleep(0, 1)"))
}

func TestCloseThatGivesUpEndsTheLoopsThreads(t *testing.T) {
	started := make(chan struct{})
	ctx, in := hostWith(t, map[string]any{"started": func() { close(started) }}, `
import asyncio, threading
async def f():
    barrier = threading.Barrier(3)
    await asyncio.gather(*(asyncio.to_thread(barrier.wait) for _ in range(3)))
    host.started()
    await asyncio.sleep(1000)`)
	done := async(func() error { _, err := pyhost.Call[any](ctx, in, "f"); return err })
	<-started
	assert.ErrorIs(t, in.Close(briefly(t)), context.DeadlineExceeded)
	assert.ErrorIs(t, <-done, pyhost.ErrClosed)
	assert.NoError(t, in.Close(ctx))
}

func TestCallsBackInDuringClose(t *testing.T) {
	started, proceed := make(chan struct{}), make(chan struct{})
	back := func(ctx context.Context) (int, error) {
		return pyhost.Eval[int](ctx, pyhost.Caller(ctx), "asyncio.sleep(0, 7)")
	}
	var late int
	ctx, in := hostWith(t, map[string]any{
		"later": pyhost.Async(func(ctx context.Context) (int, error) { close(started); <-proceed; return back(ctx) }),
		"now":   func(ctx context.Context) (err error) { late, err = back(ctx); return err },
	}, `
import asyncio, threading
joining = threading.Event()
threading._register_atexit(joining.set)
threading.Thread(target=lambda: joining.wait() and host.now()).start()`)
	done := async(func() error { _, err := pyhost.Call[int](ctx, in, "host.later"); return err })
	<-started
	closed := beginClose(ctx, in)
	close(proceed)
	require.NoError(t, errors.Join(<-done, <-closed))
	assert.Equal(t, 7, late)
}

func TestNextHolderOfMainGetsItsOwnModules(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	for _, holder := range []string{"first", "second"} {
		in := open(t, rt, pyhost.InterpreterConfig{
			Placement: pyhost.Main, Setup: "from app import users", Modules: []pyhost.Module{{Name: "app.users", Members: map[string]any{"holder": holder}}},
		})
		assert.Equal(t, holder, eval[string](t, in, "users.holder"))
		require.NoError(t, in.Close(ctx))
	}
}

func TestBuffersInCallbacksAndCoroutines(t *testing.T) {
	started, proceed := make(chan struct{}), make(chan struct{})
	ctx, in := hostWith(t, map[string]any{
		"look": func(ctx context.Context, o *pyhost.Object) error {
			return pyhost.Borrow(ctx, o, func([]byte) error { return nil })
		},
		"wait": pyhost.Async(func() { close(started); <-proceed }),
	}, "async def fill(view): await host.wait(); view[0] = 9")
	require.NoError(t, in.Exec(ctx, "b = bytearray(1); host.look(b); b.extend(b'more')"))

	data := []byte{0}
	loan := pyhost.LendWritable(&data)
	done := async(func() error { _, err := pyhost.Call[any](ctx, in, "fill", loan); return err })
	<-started
	_, err := loan.Reclaim(briefly(t))
	assert.ErrorIs(t, err, pyhost.ErrStillLent)
	close(proceed)
	data, err = loan.Reclaim(ctx)
	require.NoError(t, errors.Join(err, <-done))
	assert.Equal(t, []byte{9}, data)
}
