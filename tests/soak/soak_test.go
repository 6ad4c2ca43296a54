//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

const (
	rounds  = 10
	callers = 8
	// warmUp is the shortest run in which caches, thread pools and allocators come to rest.
	warmUp = time.Minute
)

func pick[V any](r *rand.Rand, from map[string]V) (string, V) {
	name := slices.Sorted(maps.Keys(from))[r.IntN(len(from))]
	return name, from[name]
}

func (l *load) step(ctx context.Context, r *rand.Rand, churning bool) error {
	in := l.lasting[r.IntN(len(l.lasting))]
	var name string
	var err error
	switch {
	case churning:
		kind, work := pick(r, churn)
		name, err = kind, work(ctx, r, l)
	case r.IntN(4) == 0:
		kind, work := pick(r, here)
		name, err = kind, work(ctx, r, in)
	default:
		to := []pyhost.Target{in, in, l.pool, l.children}[r.IntN(4)]
		kind, work := pick(r, anywhere)
		name, err = kind, work(ctx, r, to)
		_, crashed := errors.AsType[*pyhost.CrashError](err)
		if to == l.children && (crashed || errors.Is(err, pyhost.ErrClosed)) {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (l *load) round(t *testing.T, number int) (steps int64) {
	ctx, cancel := context.WithTimeout(t.Context(), *length+time.Minute)
	defer cancel()
	end := time.Now().Add(*length / rounds)
	var group errgroup.Group
	var count atomic.Int64
	for caller := range callers {
		group.Go(func() (err error) {
			for r := rand.New(rand.NewPCG(uint64(number), uint64(caller))); err == nil && time.Now().Before(end); count.Add(1) {
				err = l.step(ctx, r, caller == 0)
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	return count.Load()
}

// atRest waits until Python has dropped all that the load gave it, and returns what is in use then.
func (l *load) atRest(t *testing.T) usage {
	python := usage{}
	for _, in := range l.lasting {
		var counts [3]int
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			runtime.GC() // for the handles that were not closed
			var err error
			counts, err = pyhost.Call[[3]int](t.Context(), in, "usage")
			require.NoError(c, err)
			assert.LessOrEqual(c, counts[0], 2, "references to the sentinel in interpreter %d", in.ID())
		}, time.Minute, time.Millisecond)
		python["Python blocks"] += counts[1]
		python["Python objects"] += counts[2]
	}
	require.NoError(t, l.children.Reload(t.Context(), configure(pyhost.Process, 1))) // so that none is starting
	maps.Copy(python, processUsage(t))
	return python
}

func TestMixedLoadLeavesEverythingFlat(t *testing.T) {
	ctx, l := t.Context(), &load{rt: start(t)}
	for _, cfg := range []pyhost.InterpreterConfig{configure(pyhost.Subinterpreter, 1), configure(pyhost.Subinterpreter, 3), configure(pyhost.Main, 1)} {
		in, err := l.rt.NewInterpreter(ctx, cfg)
		require.NoError(t, err)
		l.lasting = append(l.lasting, in)
	}
	require.NoError(t, l.rt.AddAuditHook(ctx, func(pyhost.AuditEvent) error { return nil }, "soak"))
	var err error
	l.pool, err = l.rt.NewPool(ctx, pyhost.PoolConfig{Size: 2, MaxCalls: 2000, Interpreter: configure(pyhost.Subinterpreter, 1)})
	require.NoError(t, err)
	l.children, err = l.rt.NewPool(ctx, pyhost.PoolConfig{Size: 2, Interpreter: configure(pyhost.Process, 1)})
	require.NoError(t, err)

	history := map[string][]int{}
	var steps int64
	for number := range rounds {
		steps += l.round(t, number)
		for name, n := range l.atRest(t) {
			history[name] = append(history[name], n)
		}
	}
	t.Logf("%d steps; pool %+v; children %+v", steps, l.pool.Stats(), l.children.Stats())
	for _, name := range slices.Sorted(maps.Keys(history)) {
		t.Logf("%16s %v", name, history[name])
		// A leak lifts even the lowest of the last rounds above the highest of the early ones.
		early, late := slices.Max(history[name][1:4]), slices.Min(history[name][rounds-3:])
		if *length >= warmUp {
			assert.LessOrEqual(t, late, early+early/20+2, name)
		}
	}
}
