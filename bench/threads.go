package main

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost"
)

// busySource defines an add that first runs Python code for about d.
func (b *bench) busySource(d time.Duration) string {
	const source, trial = "def add(a, b):\n    for i in range(%d): pass\n    return a + b", 1_000_000
	in := must(b.rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{Setup: fmt.Sprintf(source, trial)}))
	defer func() { check(in.Close(b.ctx)) }()
	best := time.Hour
	for range 5 {
		start := time.Now()
		b.adderOn(in)(0, 0)
		best = min(best, time.Since(start))
	}
	return fmt.Sprintf(source, trial*int64(d)/int64(best))
}

func (b *bench) gilWait() {
	const work, threads = "GIL wait, 32 threads of 0.2 ms calls", 32
	if !b.only.MatchString(work) {
		return
	}
	p := b.newPair(b.busySource(200 * time.Microsecond))
	defer p.close()

	// contend gives each thread a loop, which takes the GIL round each call.
	type loop = func(acquire, release func(), add adder)
	contend := func(thread func(loop)) cost {
		long := *b
		long.length *= 4 // the native lock's waits can outlast a usual run
		waits := make([][]time.Duration, threads)
		c := long.timed(threads, func(i int, stop *atomic.Bool) (n int) {
			thread(func(acquire, release func(), add adder) {
				n = addUntil(stop, func(x, y int) int {
					start := time.Now()
					acquire()
					waits[i] = append(waits[i], time.Since(start))
					defer release()
					return add(x, y)
				})
			})
			return n
		})
		c.p99 = p99(slices.Concat(waits...))
		return c
	}
	costs := b.medians(contestant{run: func() cost {
		return contend(func(run loop) {
			var th *pyhost.Thread
			run(func() { th = must(p.ours[0].Ensure(b.ctx)) }, func() { check(th.Release()) },
				func(x, y int) int { return b.adderOn(th)(x, y) })
		})
	}}, contestant{run: func() (c cost) {
		in := p.theirs[0]
		in.Detached(func() {
			c = contend(func(run loop) { in.Thread(func(acquire, release func()) { run(acquire, release, in.Call) }) })
		})
		return c
	}})
	ours, native := costs[0], costs[1]
	b.ratio(work+", p99", duration(ours.p99), "raw "+duration(native.p99), native.p99/ours.p99, 10)
	b.ratio(work+", throughput", ours.String(), "raw "+native.String(), native.wall/ours.wall, 0.9)
}

func (b *bench) pythonBound() {
	const one, two = "Python-bound, 1 interpreter", "Python-bound, 2 interpreters"
	if !b.only.MatchString(one) && !b.only.MatchString(two) {
		return
	}
	p := b.newPair(b.busySource(10 * time.Millisecond))
	defer p.close()
	raw := func(interpreters int) func() cost {
		return func() cost {
			return b.timed(interpreters, func(i int, stop *atomic.Bool) (n int) {
				p.theirs[i].Attached(func() { n = addUntil(stop, p.theirs[i].Call) })
				return n
			})
		}
	}
	b.compare(one, 0.97, p.byCall(1, 1), contestant{"raw", raw(1)})
	b.compare(two, 1.85, p.byCall(2, 2), contestant{"raw on 1", raw(1)})
	b.compare(two+", against raw on 2", 0, p.byCall(2, 2), contestant{"raw on 2", raw(2)})
}
