package tests

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func bind[F any](t *testing.T, target pyhost.Target, function string) F {
	t.Helper()
	f, err := pyhost.Bind[F](patiently(t), target, function)
	require.NoError(t, err)
	return f
}

func TestBind(t *testing.T) {
	ctx, in := host(t, objectSource)
	th := ensure(t, in)
	add := bind[func(context.Context, int, int8) (uint8, error)](t, th, "add")
	release(t, th)
	addTen := bind[func(context.Context, int) (int, error)](t, in, "add_ten")
	largest := bind[func(context.Context, float64, ...float64) (float64, error)](t, in, "builtins:max")
	sorted := bind[func(context.Context, []string, pyhost.Keyword) ([]string, error)](t, in, "builtins:sorted")
	newCounter := bind[func(context.Context) (*pyhost.Object, error)](t, in, "Counter")
	discard := bind[func(context.Context) error](t, in, "Counter")
	require.NoError(t, in.Exec(ctx, "del add"))

	got := func(v any, err error) any {
		require.NoError(t, err)
		return v
	}
	assert.Equal(t, uint8(3), got(add(ctx, 1, 2)))
	assert.Equal(t, 11, got(addTen(ctx, 1)))
	assert.Equal(t, 3.0, got(largest(ctx, 1, 3, 2)))
	assert.Equal(t, []string{"b", "a"}, got(sorted(ctx, []string{"a", "b"}, pyhost.Kw("reverse", true))))
	assertRefused(t, map[string]error{"result: 256 does not fit uint8": failure(add(ctx, 255, 1))})
	assert.Equal(t, "TypeError", exception(t, failure(largest(ctx, 1))).Type)
	counter := got(newCounter(ctx)).(*pyhost.Object)
	require.NoError(t, discard(ctx))
	assert.Equal(t, 1, eval[int](t, in, "len(live)"))
	require.NoError(t, counter.Close())

	require.NoError(t, in.Close(ctx))
	assert.ErrorIs(t, failure(add(ctx, 1, 2)), pyhost.ErrClosed)
}

func TestBindChecksOnce(t *testing.T) {
	ctx, in := host(t, objectSource+"nothing = None")
	type plain = func(context.Context, int) error
	for want, err := range map[string]error{
		"takes a context.Context first":   failure(pyhost.Bind[func(int) error](ctx, in, "same")),
		"returns (R, error) or error":     failure(pyhost.Bind[func(context.Context) int](ctx, in, "same")),
		"chan<- int has no Python":        failure(pyhost.Bind[func(context.Context, []chan<- int) error](ctx, in, "same")),
		"fmt.Stringer has no Python":      failure(pyhost.Bind[func(context.Context, int) (fmt.Stringer, error)](ctx, in, "same")),
		"is not a function name":          failure(pyhost.Bind[plain](ctx, in, "a..b")),
		"name 'absent' is not defined":    failure(pyhost.Bind[plain](ctx, in, "absent")),
		"None is not a callable":          failure(pyhost.Bind[plain](ctx, in, "nothing")),
		"missing a required argument: 'b": failure(pyhost.Bind[plain](ctx, in, "add")),
		"too many positional arguments":   failure(pyhost.Bind[func(context.Context, int, int, ...int) error](ctx, in, "same")),
	} {
		assert.ErrorContains(t, err, want)
	}
}
