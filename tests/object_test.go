package tests

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/internal/codec"
)

const objectSource = `
import collections, dataclasses, functools, threading, weakref
live = weakref.WeakSet()
class Counter:
    def __init__(self, n=0):
        self.n = n
        live.add(self)
    def add(self, by=1, *, times=1):
        self.n += by * times
        return self.n
    def __call__(self, *args, **kwargs): return args, kwargs
    def thread(self): return threading.get_ident()
class Noisy:
    def __init__(self, source): self.source = source
    def __del__(self): eval(self.source)
@dataclasses.dataclass
class Holder:
    name: str
    the_counter: Counter
Named = collections.namedtuple('Named', 'name the_counter')
def add(a, b): return a + b
def same(x): return x
def supplied(f): return functools.wraps(f)(lambda b: f(10, b))
add_ten = supplied(add)
`

func object(t *testing.T, target pyhost.Target, expression string) *pyhost.Object {
	t.Helper()
	o := eval[*pyhost.Object](t, target, expression)
	t.Cleanup(func() { _ = o.Close() })
	return o
}

func attr[T any](t *testing.T, o *pyhost.Object, name string) T {
	t.Helper()
	v, err := pyhost.Attr[T](patiently(t), o, name)
	require.NoError(t, err)
	return v
}

func TestObjectAttributesAndCalls(t *testing.T) {
	ctx, in := host(t, objectSource)
	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		counter, err := pyhost.Call[*pyhost.Object](ctx, target, "Counter", 1)
		require.NoError(t, err)
		require.NoError(t, counter.SetAttr(ctx, "n", 10))
		n, err := pyhost.CallMethod[int](ctx, counter, "add", 2, pyhost.Kw("times", 3))
		require.NoError(t, err)
		assert.Equal(t, [2]int{16, 16}, [2]int{n, attr[int](t, counter, "n")})

		called, err := pyhost.Invoke[any](ctx, counter, "a", pyhost.Kw("k", true))
		require.NoError(t, err)
		assert.Equal(t, []any{[]any{"a"}, map[string]any{"k": true}}, called)

		again, err := pyhost.As[*pyhost.Object](ctx, counter)
		require.NoError(t, err)
		identical, err := pyhost.Call[bool](ctx, target, "operator:is_", counter, again)
		require.NoError(t, err)
		assert.True(t, identical)

		_, err = pyhost.Attr[int](ctx, counter, "absent")
		assert.Equal(t, "AttributeError", exception(t, err).Type)
		assertRefused(t, map[string]error{
			"got Python Counter, want int":       failure(pyhost.As[int](ctx, counter)),
			"convert args[0]: Go type chan<- in": failure(pyhost.CallMethod[int](ctx, counter, "add", make(chan<- int))),
		})

		require.NoError(t, counter.Close())
		assert.Equal(t, 1, eval[int](t, target, "len(live)"))
		require.NoError(t, again.Close())
		assert.Zero(t, eval[int](t, target, "len(live)"))
	})

	list := object(t, in, "[1]")
	require.NoError(t, failure(pyhost.CallMethod[any](ctx, list, "append", 2)))
	copied, err := pyhost.As[[]int](ctx, list)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2}, copied)
}

func TestObjectsInsideOtherValues(t *testing.T) {
	ctx, in := host(t, objectSource)
	type holder struct {
		Name       string
		TheCounter *pyhost.Object
		Next       []*holder `py:"next"`
	}
	for _, source := range []string{
		"Holder('h', Counter(5))", "Named('h', Counter(5))", "'h', Counter(5), None",
		"{'ignored': Counter(), 'TheCounter': Counter(), 'Name': 'h', 'the_counter': Counter(5)}",
	} {
		h := eval[holder](t, in, "{'next': [("+source+")]}").Next[0]
		assert.Equal(t, "h", h.Name, source)
		assert.Equal(t, 5, attr[int](t, h.TheCounter, "n"), source)
		require.NoError(t, h.TheCounter.Close())
	}
	nested := eval[map[string][]*pyhost.Object](t, in, "{'k': ['text', None, (1, 2)]}")
	assert.Nil(t, nested["k"][1])
	seen, err := pyhost.Call[string](ctx, in, "builtins:repr", nested)
	require.NoError(t, err)
	assert.Equal(t, "{'k': ['text', None, (1, 2)]}", seen)
	for key, n := range eval[map[*pyhost.Object]int](t, in, "{Counter(7): 7}") {
		assert.Equal(t, n, attr[int](t, key, "n"))
	}
}

func TestMisusedObjectsAreErrors(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	in, other := open(t, rt, pyhost.InterpreterConfig{Setup: objectSource}), open(t, rt, pyhost.InterpreterConfig{Setup: objectSource})
	mine, theirs, closed := object(t, in, "Counter()"), object(t, other, "Counter()"), object(t, in, "Counter()")
	for _, err := range []error{failure(pyhost.Call[any](ctx, other, "same", mine)), failure(pyhost.Invoke[any](ctx, mine, []any{theirs}))} {
		assert.ErrorContains(t, err, "belongs to another interpreter")
		assert.ErrorIs(t, err, pyhost.ErrNotRun)
	}
	assert.ErrorIs(t, failure(pyhost.PendingPython("same", mine)), pyhost.ErrConversion)

	require.NoError(t, errors.Join(closed.Close(), closed.Close(), (*pyhost.Object)(nil).Close()))
	assert.ErrorIs(t, closed.SetAttr(ctx, "n", 1), pyhost.ErrObjectClosed)
	assert.ErrorIs(t, failure(pyhost.Call[any](ctx, in, "same", closed)), pyhost.ErrObjectClosed)
	assert.ErrorIs(t, failure(pyhost.As[any](ctx, new(pyhost.Object))), pyhost.ErrObjectClosed)
	assert.ErrorContains(t, failure(pyhost.Attr[any](ctx, nil, "n")), "nil")
	require.NoError(t, mine.Close())
	assert.Zero(t, eval[int](t, in, "len(live)"), "the refused calls let go of it")

	main := open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main})
	leased := object(t, main, "object()")
	require.NoError(t, errors.Join(other.Close(ctx), main.Close(ctx)))
	for _, o := range []*pyhost.Object{theirs, leased} {
		assert.ErrorIs(t, failure(pyhost.Attr[int](ctx, o, "n")), pyhost.ErrClosed)
		assert.NoError(t, o.Close())
	}
}

func TestObjectRunsDirectlyOnAThreadOfItsInterpreter(t *testing.T) {
	ctx, in := host(t, objectSource)
	counter := object(t, in, "Counter()")
	worker, err := pyhost.CallMethod[uint64](ctx, counter, "thread")
	require.NoError(t, err)
	th := ensure(t, in)
	defer release(t, th)
	direct, err := pyhost.CallMethod[uint64](ctx, counter, "thread")
	require.NoError(t, err)
	assert.Equal(t, th.ID(), direct)
	assert.NotEqual(t, worker, direct)
}

func TestObjectsOfTheMainInterpreterNeedNoHolder(t *testing.T) {
	ctx, rt := start(t, pyhost.Config{})
	released := newPipe(t)
	for range 2 {
		th, err := rt.Ensure(ctx)
		require.NoError(t, err)
		require.NoError(t, th.Exec(ctx, objectSource))
		o := noisy(t, th, released)
		release(t, th)
		assert.NotEmpty(t, attr[string](t, o, "source"))
		require.NoError(t, o.Close())
		released.wait()
		require.NoError(t, open(t, rt, pyhost.InterpreterConfig{Placement: pyhost.Main}).Close(ctx))
	}
}

func noisy(t *testing.T, in pyhost.Target, p pipe) *pyhost.Object {
	return eval[*pyhost.Object](t, in, fmt.Sprintf("Noisy(%q)", p.pySend(".")))
}

func TestObjectsAreReleasedWithoutAnotherCall(t *testing.T) {
	ctx, in := host(t, objectSource)
	released := newPipe(t)
	t.Run("idle", func(t *testing.T) {
		require.NoError(t, noisy(t, in, released).Close())
		released.wait()
	})
	t.Run("busy", func(t *testing.T) {
		o, started := noisy(t, in, released), newPipe(t)
		done := async(func() error {
			return in.Exec(released.cancelOnEvent(ctx), started.pySend(".")+"\nwhile True: pass")
		})
		started.wait()
		require.NoError(t, o.Close())
		assert.ErrorIs(t, <-done, context.Canceled)
	})
	t.Run("collected", func(t *testing.T) {
		noisy(t, in, released)
		for gone := released.cancelOnEvent(ctx); gone.Err() == nil; {
			runtime.GC()
		}
		require.NoError(t, ctx.Err())
	})
	t.Run("interpreter closes", func(t *testing.T) {
		o := noisy(t, in, released)
		require.NoError(t, in.Close(ctx))
		released.wait()
		runtime.KeepAlive(o)
	})
}

func TestFailedCallsLeakNoObjects(t *testing.T) {
	ctx, in := host(t, objectSource+`
loop = []; loop.append(loop)
@dataclasses.dataclass
class Broken:
    x: int = dataclasses.field(init=False)
`)
	type pair struct {
		O *pyhost.Object
		N int
	}
	for _, second := range []string{"'no int'", "loop", "Broken()"} {
		require.Error(t, failure(pyhost.Eval[[]pair](ctx, in, "[(Counter(), 1), (Counter(), "+second+"), (Counter(), 1)]")))
		assert.Zero(t, eval[int](t, in, "len(live)"), second)
	}

	type node struct {
		O           *pyhost.Object
		Left, Right *node
	}
	const doubled = "functools.reduce(lambda below, _: (%s, below, below), range(60), None)"
	assertRefused(t, map[string]error{
		"more than 1048576 handles": failure(pyhost.Eval[node](ctx, in, fmt.Sprintf(doubled, "Counter()"))),
		"larger than 1 GiB":         failure(pyhost.Eval[node](ctx, in, fmt.Sprintf(doubled, "None"))),
	})
	assert.Zero(t, eval[int](t, in, "len(live)"))

	started, finish := newPipe(t), newPipe(t)
	require.NoError(t, in.Exec(ctx, fmt.Sprintf("def late(_):\n  try: %s\n  finally: return Counter()", started.pySendThenWait(finish))))
	running, queued := object(t, in, "Counter()"), object(t, in, "Counter()")
	require.ErrorIs(t, failure(pyhost.Call[*pyhost.Object](started.cancelOnEvent(ctx), in, "late", running)), pyhost.ErrMayHaveRun)
	require.ErrorIs(t, failure(pyhost.Call[*pyhost.Object](briefly(t), in, "same", queued)), pyhost.ErrNotRun)
	require.NoError(t, errors.Join(running.Close(), queued.Close()))
	finish.send()
	assert.Zero(t, eval[int](t, in, "len(live)"))
}

func TestObjectsSurviveRacesWithClose(t *testing.T) {
	ctx, in := host(t, objectSource)
	for range 50 {
		counter := object(t, in, "Counter()")
		var group errgroup.Group
		for range 4 {
			group.Go(func() error {
				for {
					if n, err := pyhost.CallMethod[int](ctx, counter, "add"); errors.Is(err, pyhost.ErrObjectClosed) {
						return nil
					} else if err != nil {
						return err
					} else if n >= 10 {
						_ = counter.Close()
					}
				}
			})
		}
		require.NoError(t, group.Wait())
	}
	assert.Zero(t, eval[int](t, in, "len(live)"))
}

// made arrives as the result of a Python call.
type made struct {
	function string
	released *int
}

func (m made) MarshalPython() (any, error) {
	return codec.Construct{Function: m.function, Args: []any{3}, Release: func() { *m.released++ }}, nil
}

func TestValuesThatPythonNeverBuiltAreReleased(t *testing.T) {
	ctx, in := host(t, objectSource)
	releases := func(function string, constructors ...string) []int {
		counts, args := make([]int, len(constructors)), []any{}
		for i, constructor := range constructors {
			args = append(args, made{constructor, &counts[i]})
		}
		_, _ = pyhost.Call[any](ctx, in, function, args...)
		return counts
	}
	assert.Equal(t, []int{0, 0}, releases("add", "builtins:str", "Counter"), "the call raises, but they were built")
	assert.Equal(t, []int{0, 1, 1}, releases("add", "Counter", "builtins:len", "Counter"))
	assert.Equal(t, []int{1}, releases("absent", "Counter"))
	assert.Equal(t, []int{1}, releases("not a:", "Counter"))
}
