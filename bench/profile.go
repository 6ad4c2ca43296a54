package main

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/pyprof"
)

// profiledSource computes under 20 frames, and returns the CPU time of its own thread.
const profiledSource = `
import time
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def work():
    start = time.thread_time_ns()
    fib(27)
    return time.thread_time_ns() - start
`

// profiling reports the sampler's CPU time as a share of Python's. That is what it
// costs when no core is free, and it is steadier than the speeds in the row below it.
func (b *bench) profiling() {
	for _, idle := range []int{0, 100} {
		work := fmt.Sprintf("Profiling at 100 Hz, 1 busy and %d idle", idle)
		if !b.only.MatchString(work) {
			continue
		}
		pool := must(b.rt.NewPool(b.ctx, pyhost.PoolConfig{Size: 1, Spares: idle, Interpreter: pyhost.InterpreterConfig{Setup: profiledSource}}))
		run := func() cost {
			var python time.Duration
			calls := 0
			c := b.timedHere(func(stop *atomic.Bool) int {
				for ; calls == 0 || !stop.Load(); calls++ {
					python += time.Duration(must(pyhost.Call[int64](b.ctx, pool, "work")))
				}
				return calls
			})
			c.cpu = 100 * (c.cpu*float64(calls)/float64(python) - 1) // the percentage beyond Python's
			return c
		}
		costs := b.medians(contestant{run: run}, contestant{run: func() cost {
			profiler := must(pyprof.Start(b.ctx, b.rt, pyprof.Config{}))
			defer func() { check(profiler.Stop(io.Discard)) }()
			return run()
		}})
		plain, profiled := costs[0], costs[1]
		share := profiled.cpu - plain.cpu
		b.row(work+", added CPU time", fmt.Sprintf("%.2f%%", share), "", "", "2%", verdict(share < 2))
		b.ratio(work+", speed", duration(profiled.wall), "no profiler "+duration(plain.wall), plain.wall/profiled.wall, 0.98)
		check(pool.Close(b.ctx))
	}
}
