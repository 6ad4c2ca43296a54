package tests

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

type tree struct{ Left, Right *tree }

type endless struct{ N int }

func (e endless) MarshalPython() (any, error) { return endless{e.N + 1}, nil }

func TestValuesPastTheLimitsAreRefusedQuickly(t *testing.T) {
	ctx, in := host(t, valuesSource+`
def doubled(n, wrap):
    x = 0
    for _ in range(n): x = wrap(x)
    return x
heavy = [[0.5] * 1000_000]; heavy.append(heavy)
user = User(1, '', None); user.extra = user
`)
	var bomb *tree
	var lists, deep any
	for range 100 {
		bomb, lists = &tree{bomb, bomb}, []any{lists, []any{lists}}
	}
	for range 513 {
		deep = []any{deep}
	}
	heavy := []any{make([]float64, 1_000_000), nil}
	heavy[1] = heavy
	before := peakMemory(t)
	for _, value := range []any{bomb, lists} {
		assertRefused(t, map[string]error{"larger than 1 GiB": failure(pyhost.Call[any](ctx, in, "same", value))})
	}
	for _, source := range []string{"doubled(100, lambda x: [x, x])", "doubled(100, lambda x: {1: x, 2: (x,)})", "doubled(100, lambda x: Point(x, x))", "range(10**30)", "[bytes(2**20)] * 2000"} {
		assertRefused(t, map[string]error{"larger than 1 GiB": failure(pyhost.Eval[any](ctx, in, source))})
	}
	for _, err := range []error{
		failure(pyhost.Call[any](ctx, in, "same", heavy)), failure(pyhost.Call[any](ctx, in, "same", endless{})),
		failure(pyhost.Eval[any](ctx, in, "heavy")), failure(pyhost.Eval[any](ctx, in, "user")),
	} {
		assertRefused(t, map[string]error{"cyclic": err})
	}
	assert.Less(t, peakMemory(t)-before, 600<<20, "refusing must not take writing a gigabyte")

	assertRefused(t, map[string]error{
		"is nested deeper than 512": failure(pyhost.Call[any](ctx, in, "same", deep)),
		"or nested deeper than 512": failure(pyhost.Eval[any](ctx, in, "doubled(513, lambda x: [x])")),
	})
	deepest := deep.([]any)[0]
	back, err := pyhost.Call[any](ctx, in, "same", deepest)
	require.NoError(t, err)
	assert.Equal(t, deepest, back)
}

func TestSharedPartsWithinTheLimitsArriveAsCopies(t *testing.T) {
	ctx, in := host(t, "def count(t): return 1 + count(t['Left']) + count(t['Right']) if t else 0\ndef grid(): return [(list(range(200)), 'é' * 40000)] * 60")
	var shared *tree
	for range 16 {
		shared = &tree{shared, shared}
	}
	n, err := pyhost.Call[int](ctx, in, "count", shared)
	require.NoError(t, err)
	assert.Equal(t, 1<<16-1, n)

	grid, err := pyhost.Call[[]struct {
		Numbers []int
		Text    string
	}](ctx, in, "grid")
	require.NoError(t, err)
	require.Len(t, grid, 60)
	assert.Equal(t, 199, grid[0].Numbers[199])
	assert.True(t, grid[0].Text == strings.Repeat("é", 40000))
	for _, line := range grid {
		require.True(t, assert.ObjectsAreEqual(grid[0], line))
	}
}

func TestLargeResultsShareNoMemoryWithLaterCalls(t *testing.T) {
	ctx, in := host(t, valuesSource)
	var texts []string
	var blobs [][]byte
	for _, letter := range []string{"a", "€", "c"} {
		text, err := pyhost.Call[string](ctx, in, "same", strings.Repeat(letter, 1<<19))
		require.NoError(t, err)
		blob, err := pyhost.Call[[]byte](ctx, in, "same", []byte(text))
		require.NoError(t, err)
		texts, blobs = append(texts, text), append(blobs, blob)
		eval[[]int](t, in, "[0] * 50000")
	}
	for i, letter := range []string{"a", "€", "c"} {
		assert.True(t, texts[i] == strings.Repeat(letter, 1<<19) && texts[i] == string(blobs[i]))
	}
}

func TestPythonCodeMayChangeAValueDuringItsConversion(t *testing.T) {
	ctx, in := host(t, `
import dataclasses
@dataclasses.dataclass
class Vandal:
    x: list
    def __getattribute__(self, name):
        victim.clear()
        return [str(n) * 50 for n in range(100)]
`)
	for _, victim := range []string{"[Vandal(0), [1.5], 'a' * 99]", "{'k': Vandal(0), 'l': [1.5]}", "{(Vandal.__hash__, 1): Vandal(0)}"} {
		_, err := pyhost.Eval[any](ctx, in, "(victim := "+victim+")")
		if python.FreeThreaded { // where a copy is converted
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, exception(t, err), "changed size")
		}
	}
}

// guarded would deadlock if its method were called on a copy made while it is locked.
type guarded struct {
	mu    sync.Mutex
	calls int
}

var lastGuarded *guarded

func (g *guarded) MarshalPython() (any, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.calls++
	lastGuarded = g
	return g.calls, nil
}

type tally map[string]int

var lastTally tally

func (t tally) MarshalPython() (any, error) {
	lastTally = t
	return t["n"], nil
}

//go:noinline
func scribble(depth int) int {
	var junk [256]int
	for i := range junk {
		junk[i] = -1
	}
	if depth == 0 {
		return 0
	}
	return scribble(depth-1) + junk[depth%256]
}

func TestMethodsMayKeepTheirReceivers(t *testing.T) {
	ctx, in := host(t, addSource)
	require.NoError(t, <-async(func() error {
		_, err := pyhost.Call[int](ctx, in, "add", &guarded{calls: 41}, tally{"n": 5}) // both on this stack
		scribble(1000)
		return err
	}))
	assert.Equal(t, 42, lastGuarded.calls)
	assert.Equal(t, tally{"n": 5}, lastTally)

	shared := lastGuarded
	_, err := pyhost.Call[int](ctx, in, "add", shared, 0)
	require.NoError(t, err)
	assert.Same(t, shared, lastGuarded, "what other goroutines may have is not copied")
}

func TestRareTypesCostNothingUntilUsed(t *testing.T) {
	ctx, in := host(t, "import sys\ndef loaded(_): return sorted({'datetime', 'decimal', 'uuid', 'pathlib', 'dataclasses'} & set(sys.modules))")
	for _, step := range []struct {
		value any
		want  []string
	}{{point{}, []string{}}, {1i, []string{}}, {time.Second, []string{"datetime"}}} {
		loaded, err := pyhost.Call[[]string](ctx, in, "loaded", step.value)
		require.NoError(t, err)
		assert.Equal(t, step.want, loaded)
	}
}
