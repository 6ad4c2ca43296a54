package main

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/bench/baseline"
)

const addSource = "def add(a, b): return a + b"

// pair is two interpreters of pyhost's, a pool of two more, and two of the baseline's, all with add.
type pair struct {
	*bench
	ours   [2]*pyhost.Interpreter
	pool   *pyhost.Pool
	theirs [2]*baseline.Interpreter
}

func (b *bench) newPair(source string) *pair {
	p := &pair{bench: b}
	p.pool = must(b.rt.NewPool(b.ctx, pyhost.PoolConfig{Size: 2, Interpreter: pyhost.InterpreterConfig{Setup: source}}))
	for i := range p.ours {
		p.ours[i] = must(b.rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{Setup: source}))
		p.theirs[i] = baseline.NewInterpreter(source, "add")
	}
	return p
}

func (p *pair) close() {
	check(p.pool.Close(p.ctx))
	for i := range p.ours {
		check(p.ours[i].Close(p.ctx))
		p.theirs[i].Close()
	}
}

func (b *bench) adderOn(target pyhost.Target) adder {
	return func(x, y int) int { return must(pyhost.Call[int](b.ctx, target, "add", x, y)) }
}

// byCall calls one interpreter, or the pool of two.
func (p *pair) byCall(callers, interpreters int) func() cost {
	target := []pyhost.Target{p.ours[0], p.pool}[interpreters-1]
	return p.closedLoop(callers, func(int) adder { return p.adderOn(target) })
}

// byWorker deals the callers out over the first interpreters.
func (p *pair) byWorker(callers, interpreters int) contestant {
	return contestant{"worker", p.closedLoop(callers, func(i int) adder { return p.theirs[i%interpreters].Caller() })}
}

func (b *bench) byGILState(callers int) contestant {
	add := baseline.GILState(addSource, "add")
	return contestant{"gilstate", b.closedLoop(callers, func(int) adder { return add })}
}

func (b *bench) calls() {
	p := b.newPair(addSource)
	defer p.close()

	b.compare("Call, 1 caller", 5, p.byCall(1, 1), p.byWorker(1, 1), b.byGILState(1))
	b.compare("Call, 1 caller, against InterpreterPoolExecutor", 0, p.byCall(1, 1), b.stdlib(p.ours[0], "interpreter_pool"))

	type cell struct{ callers, interpreters int }
	var cells []cell
	for _, interpreters := range []int{1, 2} {
		for _, callers := range []int{2, 8, 64, 1024} {
			cells = append(cells, cell{callers, interpreters})
		}
	}
	name := func(c cell, note string) string {
		return fmt.Sprintf("Call, %d on %d%s", c.callers, c.interpreters, note)
	}
	for _, c := range cells {
		b.compare(name(c, ""), 2, p.byCall(c.callers, c.interpreters), p.byWorker(c.callers, c.interpreters), b.byGILState(c.callers))
	}
	b.compare(name(cell{1, 2}, ""), 0, p.byCall(1, 2), p.byWorker(1, 2), b.byGILState(1))
	b.compare(name(cell{10240, 1}, ""), 0, p.byCall(10240, 1), p.byWorker(10240, 1))

	// Where no core is free, spinning must not lose to the worker.
	againstWorker := func(p *pair, note string, under func(func() cost) func() cost) {
		for _, c := range append([]cell{{1, 1}}, cells...) {
			worker := p.byWorker(c.callers, c.interpreters)
			b.compare(name(c, note), 1, under(p.byCall(c.callers, c.interpreters)), contestant{worker.name, under(worker.run)})
		}
	}
	againstWorker(p, ", GOMAXPROCS=1", withOneProc)
	// Go's time slices then fall into a pattern for tenths of a second, so these runs are longer.
	long, slower := *p, *b
	long.bench, slower.length = &slower, 3*b.length
	againstWorker(&long, ", cores busy", withBusyCores)
}

func withOneProc(run func() cost) func() cost {
	return func() cost {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		return run()
	}
}

func withBusyCores(run func() cost) func() cost {
	return func() cost {
		var wg sync.WaitGroup
		var stop atomic.Bool
		for range runtime.GOMAXPROCS(0) {
			wg.Go(func() {
				for !stop.Load() { //nolint:revive // the point is to burn a core
				}
			})
		}
		defer wg.Wait()
		defer stop.Store(true)
		return run()
	}
}

func (b *bench) attachedLoop(in *pyhost.Interpreter) cost {
	return b.timed(1, func(_ int, stop *atomic.Bool) int {
		th := must(in.Ensure(b.ctx))
		defer func() { check(th.Release()) }()
		return addUntil(stop, b.adderOn(th))
	})
}

func (b *bench) attached() {
	p := b.newPair(addSource)
	defer p.close()
	in, theirs := p.ours[0], p.theirs[0]

	const work = "Call on an attached thread"
	ours := func() cost { return b.attachedLoop(in) }
	by := func(add adder) func() cost {
		return func() cost {
			return b.timed(1, func(_ int, stop *atomic.Bool) (n int) {
				theirs.Attached(func() { n = addUntil(stop, add) })
				return n
			})
		}
	}
	b.compare(work, 2, ours, contestant{"bindings", by(theirs.CallByBindings)})
	b.compare(work+", against one C helper", 0, ours, contestant{"raw", by(theirs.Call)})
	if b.only.MatchString(work) {
		th := must(in.Ensure(b.ctx))
		add, n := b.adderOn(th), 1000
		allocs := testing.AllocsPerRun(1000, func() { n = add(n, 1000) })
		check(th.Release())
		b.row(work+", allocations", fmt.Sprint(allocs), "", "", "0", verdict(allocs == 0))
	}

	b.compare("Ensure, a call and Release", 10, b.closedLoop(1, func(int) adder {
		return func(x, y int) int {
			th := must(in.Ensure(b.ctx))
			n := must(pyhost.Call[int](b.ctx, th, "add", x, y))
			check(th.Release())
			return n
		}
	}), b.byGILState(1))
}
