package tests

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

func TestCoroutinesShareOneLastingLoop(t *testing.T) {
	const callers = 500
	ctx, in := host(t, `
import asyncio, sys
loops = set()
async def meet(barrier, n):
    loops.add(asyncio.get_running_loop())
    await barrier.wait()
    return {'n': n}
async def fail(how): exec(how)
async def exit_in_child(): await asyncio.create_task(fail('sys.exit(4)'))
`)
	barrier, err := pyhost.Call[*pyhost.Object](ctx, in, "asyncio:Barrier", callers)
	require.NoError(t, err)
	var group errgroup.Group
	for n := range callers {
		group.Go(func() error {
			got, err := pyhost.Call[struct{ N int }](ctx, in, "meet", barrier, n)
			assert.Equal(t, n, got.N)
			return err
		})
	}
	require.NoError(t, group.Wait())

	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		_, err := pyhost.Call[any](ctx, target, "fail", "{}['k']")
		assert.Equal(t, []any{"KeyError", "fail"}, []any{exception(t, err).Type, exception(t, err).Frames[0].Function})
		_, err = pyhost.Call[any](ctx, target, "exit_in_child")
		assert.Equal(t, 4, exception(t, err).ExitCode)
		assert.Equal(t, map[string]int{"n": 1}, eval[map[string]int](t, target, "meet(asyncio.Barrier(1), 1)"))
	})
	assert.Equal(t, 2, eval[int](t, in.Pending(), "asyncio.sleep(0, 2)"))
	assert.Equal(t, 1, eval[int](t, in, "len(loops)"))

	sleep, err := pyhost.Bind[func(context.Context, float64, []int) (*pyhost.Object, error)](ctx, in, "asyncio:sleep")
	require.NoError(t, err)
	list, err := sleep(ctx, 0, []int{5})
	require.NoError(t, err)
	last, err := pyhost.CallMethod[int](ctx, list, "pop")
	assert.Equal(t, []any{5, nil}, []any{last, err})
}

func TestContextCancelsTheTask(t *testing.T) {
	started, ended := make(chan struct{}), make(chan string)
	ctx, in := hostWith(t, map[string]any{
		"started": func() { started <- struct{}{} }, "ended": func(how string) { ended <- how },
		"wait":       func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		"wait_later": pyhost.Async(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }),
	}, `
import asyncio, time
async def waiting(): await asyncio.sleep(1000)
async def spinning():
    while True: pass
async def spinning_child(): await asyncio.gather(spinning())
async def sleeping(): time.sleep(1000)
async def in_go(): host.wait()
async def awaiting_go(): await host.wait_later()
async def stubborn():
    try: await asyncio.sleep(1000)
    except asyncio.CancelledError: await asyncio.sleep(1000)
async def run(name):
    try:
        host.started()
        await globals()[name]()
    except BaseException as e:
        host.ended(type(e).__name__)
        raise
`)
	bystander := async(func() error { return in.Exec(ctx, "over = asyncio.Event()") })
	require.NoError(t, <-bystander)
	bystander = async(func() error { _, err := pyhost.Call[bool](ctx, in, "over.wait"); return err })
	for name, want := range map[string]string{
		"waiting": "CancelledError", "stubborn": "CancelledError", "awaiting_go": "Cancelled",
		"spinning": "Cancelled", "sleeping": "Cancelled", "in_go": "Cancelled", "spinning_child": "Cancelled",
	} {
		running, cancel := context.WithCancel(ctx)
		go func() { <-started; cancel() }()
		_, err := pyhost.Call[any](running, in, "run", name)
		assert.ErrorIs(t, err, context.Canceled, name)
		assert.ErrorIs(t, err, pyhost.ErrMayHaveRun, name)
		assert.Contains(t, <-ended, want, name)
	}
	require.NoError(t, in.Exec(ctx, "async def finish(): over.set()"))
	eval[any](t, in, "finish()")
	assert.NoError(t, <-bystander)
}

func TestAwaitingGo(t *testing.T) {
	const tasks = 1000
	var all sync.WaitGroup
	failure := errors.New("failure")
	ctx, in := hostWith(t, map[string]any{
		"meet": pyhost.Async(func(ctx context.Context, n int) (any, error) {
			all.Done()
			all.Wait()
			return pyhost.Tuple{n, ctx.Value(requestKey{})}, nil
		}),
		"fail": pyhost.Async(func() error { return failure }), "boom": pyhost.Async(func() { panic("boom") }),
		"who": func(ctx context.Context) (any, error) { return ctx.Value(requestKey{}), ctx.Err() },
		"back": pyhost.Async(func(ctx context.Context) (int, error) {
			return pyhost.Eval[int](ctx, pyhost.Caller(ctx), "asyncio.sleep(0, 3)")
		}),
		"back_sync": func(ctx context.Context) (int, error) {
			return pyhost.Eval[int](ctx, pyhost.Caller(ctx), "asyncio.sleep(0, 3)")
		},
	}, `
import asyncio, inspect
assert inspect.iscoroutinefunction(host.meet)
async def many(n):
    assert await asyncio.gather(*map(host.meet, range(n))) == [(i, 'me') for i in range(n)]
    return host.who()
async def in_thread(): return await asyncio.to_thread(host.who)
async def leave_behind():
    global gate, behind
    gate = asyncio.Event()
    async def background(): await gate.wait(); return host.who()
    behind = asyncio.create_task(background())
async def collect(): gate.set(); return await behind
async def blocking(): return host.back_sync()
`)
	mine := context.WithValue(ctx, requestKey{}, "me")
	for _, expression := range []string{"many(1000)", "asyncio.run(many(1000))", "in_thread()"} {
		all.Add(tasks)
		got, err := pyhost.Eval[string](mine, in, expression)
		require.NoError(t, err)
		assert.Equal(t, "me", got)
	}
	_, err := pyhost.Call[any](ctx, in, "host.fail")
	assert.ErrorIs(t, err, failure)
	_, err = pyhost.Call[any](ctx, in, "host.boom")
	assert.ErrorContains(t, err, "panicked: boom")
	assert.Equal(t, 3, eval[int](t, in, "host.back()"))
	_, err = pyhost.Call[any](ctx, in, "blocking")
	assert.ErrorContains(t, err, "event loop that it is blocking")

	_, err = pyhost.Call[any](mine, in, "leave_behind")
	require.NoError(t, err)
	assert.Nil(t, eval[any](t, in, "collect()"), "a task that outlives its call has the interpreter's context")
}

func TestCloseWaitsForTasksAndEndsTheLoop(t *testing.T) {
	descriptors := func() int {
		entries, err := os.ReadDir("/dev/fd")
		require.NoError(t, err)
		return len(entries)
	}
	var j journal
	started, proceed := make(chan struct{}), make(chan struct{})
	ctx, rt := start(t, pyhost.Config{})
	before := descriptors()
	in := open(t, rt, pyhost.InterpreterConfig{Modules: []pyhost.Module{{Name: "host", Members: map[string]any{
		"say": func(s string) { j.add("%s", s) }, "wait": pyhost.Async(func() { close(started); <-proceed }),
	}}}, Setup: `
import asyncio, atexit, host
atexit.register(host.say, 'atexit')
async def background():
    try: await asyncio.sleep(1000)
    finally: host.say('background')
async def call():
    global kept
    kept = asyncio.create_task(background())
    await host.wait()
    host.say('call')
async def say(text): host.say(text)
`})
	require.NoError(t, in.AtExit(ctx, func(th *pyhost.Thread) error { _, err := pyhost.Call[any](ctx, th, "say", "exit hook"); return err }))
	done := async(func() error { _, err := pyhost.Call[any](ctx, in, "call"); return err })
	<-started
	closed := beginClose(ctx, in)
	close(proceed)
	require.NoError(t, errors.Join(<-done, <-closed))
	assert.Equal(t, []string{"call", "background", "atexit", "exit hook"}, j.take())
	assert.Equal(t, before, descriptors())
}

func TestCloseThatGivesUpCancelsTasks(t *testing.T) {
	started := make(chan struct{})
	ctx, in := hostWith(t, map[string]any{"started": func() { close(started) }}, "import asyncio\nasync def f(): host.started(); await asyncio.sleep(1000)")
	done := async(func() error { _, err := pyhost.Call[any](ctx, in, "f"); return err })
	<-started
	assert.ErrorIs(t, in.Close(briefly(t)), context.DeadlineExceeded)
	assert.ErrorIs(t, <-done, pyhost.ErrClosed)
	assert.NoError(t, in.Close(ctx))
}
