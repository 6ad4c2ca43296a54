package tests

import (
	"bufio"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

const generators = `
import asyncio
made, closed = 0, 0
def plain(n, last=None):
    global made, closed
    try:
        for made in range(1, n + 1): yield made
        if last: yield eval(last)
    finally:
        closed += 1
async def asynchronous(n, last=None):
    inner = plain(n, last)
    try:
        for item in inner:
            await asyncio.sleep(0)
            yield item
    finally:
        await asyncio.sleep(0)
        inner.close()
`

func collect[T any](seq iter.Seq2[T, error]) (items []T, err error) {
	for item, err := range seq {
		if err != nil {
			return items, err
		}
		items = append(items, item)
	}
	return items, nil
}

func TestStreams(t *testing.T) {
	ctx, in := host(t, generators)
	for _, function := range []string{"plain", "asynchronous"} {
		onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
			require.NoError(t, target.Exec(ctx, "closed = 0"))
			for n, err := range pyhost.Stream[int](ctx, target, function, 100) {
				require.NoError(t, err)
				require.Equal(t, n, eval[int](t, target, "made"), "it does not run ahead")
				if n == 3 {
					break
				}
			}
			assert.Equal(t, 1, eval[int](t, target, "closed"))

			for last, want := range map[string]string{"1 / 0": "ZeroDivisionError", "'x'": "want int"} {
				items, err := collect(pyhost.Stream[int](ctx, target, function, 2, pyhost.Kw("last", last)))
				assert.Equal(t, []int{1, 2}, items)
				assert.ErrorContains(t, err, want)
			}
			assert.Equal(t, 3, eval[int](t, target, "closed"))
		})
	}
	items, err := collect(pyhost.Stream[*int](ctx, in, "builtins:list", []any{nil, 1}))
	require.NoError(t, err)
	assert.Equal(t, []*int{nil, new(1)}, items)
	_, err = collect(pyhost.Stream[int](ctx, in, "builtins:abs", 1))
	assert.ErrorContains(t, err, "not iterable")
}

func TestCancelledStreamCleansUp(t *testing.T) {
	closed := make(chan struct{})
	ctx, in := hostWith(t, map[string]any{"closed": func() { closed <- struct{}{} }}, `
def plain():
    try: yield from range(9)
    finally: host.closed()
async def asynchronous():
    try:
        for n in range(9): yield n
    finally: host.closed()`)
	for _, function := range []string{"plain", "asynchronous"} {
		running, cancel := context.WithCancel(ctx)
		var last error
		for _, last = range pyhost.Stream[int](running, in, function) {
			cancel()
		}
		cancel()
		assert.ErrorIs(t, last, context.Canceled)
		<-closed
	}
}

func TestGoIteratorsInPython(t *testing.T) {
	ctx, in := host(t, `
from concurrent.futures import ThreadPoolExecutor
async def slowly(items): return [item async for item in items]
def hopping(items):
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        return [pool.submit(next, items).result() for pool in (one, other, one)]
`)
	failure := errors.New("failure")
	reused := func(yield func([]byte) bool) { // a scanner overwrites what it gave
		scanner := bufio.NewScanner(strings.NewReader("a\nb\nc"))
		for scanner.Buffer(make([]byte, 2), 2); scanner.Scan() && yield(scanner.Bytes()); {
			continue
		}
	}
	for _, function := range []string{"builtins:list", "slowly"} {
		numbers := make(chan int, 2)
		numbers <- 1
		numbers <- 2
		close(numbers)
		for _, c := range []struct{ source, want any }{
			{slices.Values([]any{nil, "a"}), []any{nil, "a"}},
			{maps.All(map[string]bool{"k": true}), []any{[]any{"k", true}}},
			{(<-chan int)(numbers), []any{int64(1), int64(2)}},
			{reused, []any{[]byte("a"), []byte("b"), []byte("c")}},
		} {
			got, err := pyhost.Call[any](ctx, in, function, c.source)
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		}
		_, err := pyhost.Call[any](ctx, in, function, func(yield func(int, error) bool) { _ = yield(1, nil) && yield(0, failure) })
		assert.ErrorIs(t, err, failure)
		_, err = pyhost.Call[any](ctx, in, function, func(func(int) bool) { panic("boom") })
		assert.ErrorContains(t, err, "boom")
		_, err = pyhost.Call[any](briefly(t), in, function, make(chan int))
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	}
	got, err := pyhost.Call[[]int](ctx, in, "hopping", slices.Values([]int{1, 2, 3, 4}))
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2, 3}, got)
}

func TestGoIteratorStopsWhenPythonIsDone(t *testing.T) {
	made := make(chan int)
	endless := func(yield func(int) bool) {
		n := 1
		for yield(n) {
			n++
		}
		made <- n
	}
	ctx, in := hostWith(t, map[string]any{"endless": func() iter.Seq[int] { return endless }}, "")
	for _, ending := range []string{"del it", "it.close(); assert not list(it)"} {
		done := async(func() error { return in.Exec(ctx, "it = host.endless(); next(it); next(it); "+ending) })
		assert.Equal(t, 2, <-made)
		require.NoError(t, <-done)
	}
	require.NoError(t, in.Exec(ctx, "unused = host.endless(); it = host.endless(); next(it)"))
	require.NoError(t, in.Close(ctx))
	assert.Equal(t, 1, <-made)
}
