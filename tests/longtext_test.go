package tests

import (
	"context"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

const echoSource = `
def echo(value): return value
async def echo_later(value): return value
def keep(value): global kept; kept = value
`

func longText() string { return strings.Repeat("déjà 🙂 ", 10_000) }

// echoes does not print what differs, which would be long.
func echoes[T any](t *testing.T, target pyhost.Target, value T) {
	t.Helper()
	for _, function := range []string{"echo", "echo_later"} {
		got, err := pyhost.Call[T](patiently(t), target, function, value)
		require.NoError(t, err)
		assert.True(t, assert.ObjectsAreEqual(value, got), "%s of a %T", function, value)
	}
}

func TestLongTextGoesThroughAPoolInEachPlacement(t *testing.T) {
	type row struct {
		ID   int
		Body string
	}
	ctx, rt := start(t, pyhost.Config{})
	pool, err := rt.NewPool(ctx, pyhost.PoolConfig{Size: 1, Interpreter: pyhost.InterpreterConfig{Setup: echoSource}})
	require.NoError(t, err)
	long := longText()
	for _, where := range []pyhost.Placement{pyhost.Process, pyhost.Subinterpreter} {
		require.NoError(t, pool.Reload(ctx, pyhost.InterpreterConfig{Setup: echoSource, Placement: where}))
		echoes(t, pool, long)
		echoes(t, pool.Key("k"), map[string]string{long: "key", "value": long})
		echoes(t, pool, []row{{1, long}, {2, "short"}, {3, long}})
		shared := slices.Repeat([]string{strings.Repeat("x", 2000)}, 600) // enough to be encoded once
		echoes(t, pool, [][]string{shared, {long}, shared, {long}, shared})

		all, err := pyhost.Broadcast[string](ctx, pool, "echo", long)
		require.NoError(t, err)
		for got, err := range pyhost.Map[string](ctx, pool, "echo", slices.Values([]string{long, long})) {
			require.NoError(t, err)
			all = append(all, got)
		}
		for got, err := range pyhost.Stream[string](ctx, pool, "builtins:iter", []string{long}) {
			require.NoError(t, err)
			all = append(all, got)
		}
		assert.True(t, slices.Equal(slices.Repeat([]string{long}, 4), all))
	}
}

func TestLongTextGoesEachWayToAnInterpreter(t *testing.T) {
	for name, where := range map[string]pyhost.Placement{"sub": pyhost.Subinterpreter, "child": pyhost.Process} {
		t.Run(name, func(t *testing.T) {
			ctx, rt := start(t, pyhost.Config{})
			in, long := open(t, rt, pyhost.InterpreterConfig{Setup: echoSource, Placement: where}), longText()
			echoes(t, in.Pending(), long)

			echo, err := pyhost.Bind[func(context.Context, string) (string, error)](ctx, in, "echo")
			require.NoError(t, err)
			bound, err := echo(ctx, long)
			require.NoError(t, err)
			joined, err := pyhost.CallMethod[string](ctx, eval[*pyhost.Object](t, in, "''"), "join", []string{long})
			require.NoError(t, err)
			keep, err := pyhost.PendingPython("keep", long)
			require.NoError(t, err)
			require.NoError(t, in.AddPendingCall(ctx, keep))
			kept := eval[string](t, in.Pending(), "kept")
			require.NoError(t, in.Exec(ctx, "import sys; sys.addaudithook(lambda event, args: event == 'long' and keep(args[0] + '!'))"))
			require.NoError(t, pyhost.Audit(ctx, in, "long", long))
			assert.True(t, slices.Equal([]string{long, long, long, long + "!"}, []string{bound, joined, kept, eval[string](t, in, "kept")}))
		})
	}
}

func TestLongTextIsLetGoWhateverBecomesOfItsCall(t *testing.T) {
	ctx, rt := start(t, withGIL())
	in := open(t, rt, pyhost.InterpreterConfig{Setup: echoSource})
	var texts []weak.Pointer[byte]
	call := func(ctx context.Context, function string, more ...any) error {
		long := longText()
		texts = append(texts, weak.Make((*byte)(reflect.ValueOf(long).UnsafePointer())))
		_, err := pyhost.Call[any](ctx, in, function, append([]any{long}, more...)...)
		return err
	}
	require.NoError(t, call(ctx, "echo"))
	require.NoError(t, call(ctx, "echo_later"))
	require.Error(t, call(ctx, "missing"))
	require.Error(t, call(ctx, "no name"))
	require.ErrorIs(t, call(ctx, "echo", "\xff"), pyhost.ErrConversion)
	th := ensure(t, in)
	require.ErrorIs(t, <-async(func() error { return call(briefly(t), "echo") }), pyhost.ErrNotRun)
	release(t, th)
	require.NoError(t, in.Exec(ctx, "pass")) // behind the call that was left
	for slices.ContainsFunc(texts, func(p weak.Pointer[byte]) bool { return p.Value() != nil }) {
		require.NoError(t, ctx.Err())
		runtime.GC()
	}
}
