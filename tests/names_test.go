package tests

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

const namesSource = `
import gc, sys
held = []
def again(*args, **kwargs):
    "Reports whether its one string is the very object that it got the last time."
    (x,) = args or kwargs
    held[:] = held[-1:] + [x if isinstance(x, str) else next(iter(x))]
    return len(held) == 2 and held[0] is held[1]
def ignore(*args, **kwargs): pass
def __getattr__(name): return ignore
def blocks(): return sys._clear_internal_caches() or gc.collect() * 0 + sys.getallocatedblocks()
`

func intern(t *testing.T, text string) pyhost.Name {
	t.Helper()
	name, err := pyhost.Intern(text)
	require.NoError(t, err)
	return name
}

func madeOnce(t *testing.T, in *pyhost.Interpreter, arg any) (same bool) {
	t.Helper()
	for range 2 {
		var err error
		same, err = pyhost.Call[bool](t.Context(), in, "again", arg)
		require.NoError(t, err)
	}
	return same
}

func TestInternNeedsNoPython(t *testing.T) {
	onBothEngines(t, func(t *testing.T, ctx context.Context, rt *pyhost.Runtime) {
		outside := intern(t, "größe")
		require.NoError(t, pyhost.Do(ctx, open(t, rt, pyhost.InterpreterConfig{}), func(*pyhost.Thread) error {
			inside, err := pyhost.Intern(strings.ToLower("GRÖßE"))
			assert.True(t, inside == outside && inside.String() == "größe")
			return err
		}))
	})
	assert.Zero(t, intern(t, ""))
	assertRefused(t, map[string]error{"UTF-8": failure(pyhost.Intern("\xff")), "255": failure(pyhost.Intern(strings.Repeat("n", 256)))})
}

func TestNamesAreMadeOnce(t *testing.T) {
	ctx, in := host(t, namesSource)
	name := intern(t, "a name")
	for _, arg := range []any{name, map[pyhost.Name]int{name: 1}, pyhost.Kw(name, 1), pyhost.Kw("a keyword", 1), Labels{}, pyhost.Kwargs(Labels{})} {
		assert.True(t, madeOnce(t, in, arg), "%#v", arg)
	}
	assert.False(t, madeOnce(t, in, map[string]int{"a key": 1}))

	back, err := pyhost.Call[pyhost.Name](ctx, in, "sys:intern", name)
	require.NoError(t, err)
	assert.Equal(t, name, back)
}

func TestNamesFromDataAreBounded(t *testing.T) {
	const dynamic, declared = 4096, 16384
	ctx, in := host(t, namesSource)
	th := ensure(t, in)
	next := 0
	growth := func(n int, use func(name string) error) int {
		before := eval[int](t, th, "blocks()")
		for range n {
			next++
			require.NoError(t, use(fmt.Sprint("name", next)))
		}
		return eval[int](t, th, "blocks()") - before
	}
	pass := func(arg any) error { return failure(pyhost.Call[any](ctx, th, "ignore", arg)) }
	asKeyword := func(name string) error { return pass(pyhost.Kw(name, 1)) }
	asFunction := func(name string) error { return failure(pyhost.Call[any](ctx, th, "__main__:"+name)) }
	asName := func(name string) error { return pass(intern(t, name)) }

	assert.Less(t, growth(1000, func(name string) error { return pass(map[string]int{name: 1}) }), 50)
	assert.InDelta(t, 1000, growth(1000, asFunction), 50)
	assert.InDelta(t, dynamic-1000, growth(2*dynamic, asKeyword), 50, "functions and keywords share their room")
	assert.InDelta(t, declared, growth(declared+1000, asName), 50, "which leaves Names theirs")
	growth(dynamic, asFunction) // fills the cache of parsed names too
	assert.Less(t, growth(1000, asFunction)+growth(1000, asKeyword)+growth(1000, asName), 50)
	release(t, th)

	assert.False(t, madeOnce(t, in, intern(t, "too late")))
	assert.True(t, madeOnce(t, in, intern(t, "name10200")))
}
