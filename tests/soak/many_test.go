//go:build linux

package soak

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/bench/baseline"
)

var background = context.Background()

const addSource = "def add(a, b): return a + b"

// pyhost's cycles leave handles, names, Go functions and exceptions behind for Close to drop.
func TestCyclesLoseNoMoreThanTheCAPI(t *testing.T) {
	ctx, rt := t.Context(), start(t)
	// The main interpreter's count includes what the ended ones have left. malloc_trim keeps freed memory out of the resident size.
	blocks := func() int {
		n, err := pyhost.Eval[int](ctx, rt.Pending(), "__import__('ctypes').pythonapi.malloc_trim(0) * 0 + __import__('sys').getallocatedblocks()")
		require.NoError(t, err)
		return n
	}
	lost := func(cycle func()) (blocksLost, kibLost int) {
		for range min(*cycles/3, 200) {
			cycle()
		}
		blocksBefore, kibBefore := blocks(), processUsage(t)[resident]
		for range *cycles {
			cycle()
		}
		return blocks() - blocksBefore, processUsage(t)[resident] - kibBefore
	}
	rawBlocks, raw := lost(func() { baseline.NewInterpreter(addSource, "add").Close() })
	var kept []*pyhost.Object
	ourBlocks, ours := lost(func() {
		in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: addSource})
		require.NoError(t, err)
		o, err := pyhost.Call[*pyhost.Object](ctx, in, "add", []any{pyhost.Pass(func() {})}, []any{map[string]int{"key": 1}})
		require.NoError(t, err)
		kept = append(kept[max(len(kept)-10, 0):], o)
		if in.ID()%10 == 0 { // describing it takes longer than all the rest
			require.Error(t, in.Exec(ctx, "1/0"))
		}
		require.NoError(t, in.Close(ctx))
	})
	t.Logf("%d cycles lost %d blocks and %d KiB through pyhost, and %d blocks and %d KiB through the C API", *cycles, ourBlocks, ours, rawBlocks, raw)
	const strayBlocks, strayKiB = 100, 3 << 10 // the measuring's own, and the Go heap's swings
	assert.LessOrEqual(t, ourBlocks, max(rawBlocks, 0)+strayBlocks)
	if *cycles >= 1000 { // in fewer, the allocators' noise hides a leak
		assert.LessOrEqual(t, ours, max(raw, 0)+strayKiB)
	}
}

func TestManyInterpretersAtOnce(t *testing.T) {
	ctx, rt := t.Context(), start(t)
	before := processUsage(t)
	all := make([]*pyhost.Interpreter, *interpreters)
	each := func(fn func(i int) error) {
		var group errgroup.Group
		for i := range all {
			group.Go(func() error { return fn(i) })
		}
		require.NoError(t, group.Wait())
	}
	each(func(i int) (err error) {
		if all[i], err = rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: "own = []"}); err == nil {
			_, err = pyhost.Call[any](ctx, all[i], "own.append", i)
		}
		return err
	})
	during := processUsage(t)
	each(func(i int) error {
		own, err := pyhost.Eval[[]int](ctx, all[i], "own")
		assert.Equal(t, []int{i}, own)
		return err
	})
	each(func(i int) error { return all[i].Close(ctx) })
	t.Logf("%d interpreters took %d KiB each", len(all), (during[resident]-before[resident])/len(all))
	assert.Equal(t, before["descriptors"], processUsage(t)["descriptors"])
}
