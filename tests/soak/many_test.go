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

// Each of pyhost's cycles leaves handles, a name, a Go function and an exception behind for Close to drop.
func TestCyclesLoseNoMoreThanTheCAPI(t *testing.T) {
	ctx, rt := t.Context(), start(t)
	const source = "import dis, linecache, tokenize, traceback\n" + addSource // what describing an exception imports
	blocks := func() int {                                                    // the main interpreter's count includes what the ended ones have left
		n, err := pyhost.Call[int](ctx, rt.Pending(), "sys:getallocatedblocks")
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
	rawBlocks, raw := lost(func() { baseline.NewInterpreter(source, "add").Close() })
	var kept []*pyhost.Object
	ourBlocks, ours := lost(func() {
		in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: source})
		require.NoError(t, err)
		o, err := pyhost.Call[*pyhost.Object](ctx, in, "add", []any{pyhost.Pass(func() {})}, []any{map[string]int{"key": 1}})
		require.NoError(t, err)
		kept = append(kept[max(len(kept)-10, 0):], o)
		require.Error(t, in.Exec(ctx, "1/0"))
		require.NoError(t, in.Close(ctx))
	})
	t.Logf("%d cycles lost %d blocks and %d KiB through pyhost, and %d blocks and %d KiB through the C API", *cycles, ourBlocks, ours, rawBlocks, raw)
	// The free-threaded build frees no interpreter's strings, and pyhost's own code adds to them.
	if offsets, _ := rt.DebugOffsets(); offsets.FreeThreaded {
		rawBlocks, raw = rawBlocks+rawBlocks/10, raw+raw/10
	}
	assert.Less(t, ourBlocks, max(rawBlocks, 0)+*cycles, "one for each cycle would be a leak")
	if *cycles >= 1000 { // in fewer, the allocators' noise hides a leak
		const noise = 8 << 10 // a few interpreters' heaps
		assert.LessOrEqual(t, ours, max(raw, 0)+noise)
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
