package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"sync/atomic"

	"github.com/pyhost/pyhost"
)

// way is one of the interfaces through which users reach Python.
type way struct {
	name    string
	callers int
	// loadsAll is set where any extension can be imported.
	loadsAll bool
	// with lends the calling goroutine a target.
	with func(use func(pyhost.Target))
}

// operation makes what a caller repeats, which returns how many operations it has done.
type operation func(pyhost.Target) func() int

func (b *bench) openWays(cfg pyhost.InterpreterConfig) (ways []way, closeAll func()) {
	var opened []interface{ Close(context.Context) error }
	direct := func(target pyhost.Target) func(func(pyhost.Target)) {
		return func(use func(pyhost.Target)) { use(target) }
	}
	open := func(where pyhost.Placement) *pyhost.Interpreter {
		cfg.Placement = where
		in := must(b.rt.NewInterpreter(b.ctx, cfg))
		opened = append(opened, in)
		return in
	}
	pool := func(where pyhost.Placement) *pyhost.Pool {
		cfg.Placement = where
		p := must(b.rt.NewPool(b.ctx, pyhost.PoolConfig{Size: 2, Interpreter: cfg}))
		opened = append(opened, p)
		return p
	}
	sub := open(pyhost.Subinterpreter)
	closeAll = func() {
		for _, each := range opened {
			check(each.Close(b.ctx))
		}
	}
	return []way{
		{"Subinterpreter", 1, false, direct(sub)},
		{"Ensure", 1, false, func(use func(pyhost.Target)) {
			th := must(sub.Ensure(b.ctx))
			use(th)
			check(th.Release())
		}},
		{"Main", 1, true, direct(open(pyhost.Main))},
		{"Child", 1, true, direct(open(pyhost.Process))},
		{"Pool of 2", 2, false, direct(pool(pyhost.Subinterpreter))},
		{"2 children", 2, true, direct(pool(pyhost.Process))},
	}, closeAll
}

// through times op in each way that can run it, beside the baselines.
func (b *bench) through(ways []way, work string, needsAll bool, op operation, baselines ...contestant) {
	if !b.only.MatchString(work) {
		return
	}
	usable := slices.DeleteFunc(slices.Clone(ways), func(w way) bool { return needsAll && !w.loadsAll })
	contestants := baselines
	for _, w := range usable {
		contestants = append(contestants, contestant{w.name, func() cost {
			return b.timed(w.callers, func(_ int, stop *atomic.Bool) (n int) {
				w.with(func(target pyhost.Target) {
					for step := op(target); n == 0 || !stop.Load(); {
						n += step()
					}
				})
				return n
			})
		}})
	}
	for _, c := range contestants {
		c.run() // which imports and compiles
	}
	times := map[string]string{}
	for i, c := range b.medians(contestants...) {
		times[contestants[i].name] = duration(c.wall)
	}
	row := []string{work}
	for _, column := range b.matrix[0][1:] {
		row = append(row, times[column])
	}
	b.matrix = append(b.matrix, row)
}

const featureSource = addSource + `
import go
def count(n): yield from range(n)
def repeat(n): return sum(go.add(i, 1) - i for i in range(n))
def same(value): return value
async def add_later(a, b): return a + b
`

// sweep times real work and each feature in each way.
func (b *bench) sweep() {
	short := *b
	short.length /= 3
	w := short.newWorkshop()
	defer w.close()
	ways, closeAll := b.openWays(pyhost.InterpreterConfig{Setup: w.setup() + featureSource, Modules: []pyhost.Module{
		{Name: "go", Members: map[string]any{"add": func(a, b int) int { return a + b }}},
	}})
	defer closeAll()
	short.matrix = [][]string{{"Work", "python", "libpython"}}
	for _, w := range ways {
		short.matrix[0] = append(short.matrix[0], w.name)
	}
	main := ways[slices.IndexFunc(ways, func(w way) bool { return w.name == "Main" })]
	for _, j := range jobs() {
		short.through(ways, j.name, j.needsAll(), w.calling(j), w.loops(j, main)...)
	}
	for _, f := range short.features() {
		short.through(ways, f.name, false, f.op)
	}
	b.matrix = short.matrix
	w.commands(b)
}

type feature struct {
	name string
	op   operation
}

func (b *bench) features() []feature {
	const items = 200
	ctx := b.ctx
	// expecting repeats step, which does n operations.
	expecting := func(want, n int, step func(t pyhost.Target) (int, error)) operation {
		return func(t pyhost.Target) func() int {
			return func() int { checkSum(must(step(t)), want); return n }
		}
	}
	rows := records(700)
	return []feature{
		{"Call", expecting(3, 1, func(t pyhost.Target) (int, error) { return pyhost.Call[int](ctx, t, "add", 1, 2) })},
		{"Call with a keyword", expecting(3, 1, func(t pyhost.Target) (int, error) { return pyhost.Call[int](ctx, t, "add", 1, pyhost.Kw("b", 2)) })},
		{"Eval", expecting(3, 1, func(t pyhost.Target) (int, error) { return pyhost.Eval[int](ctx, t, "add(1, 2)") })},
		{"A function from Bind", func(t pyhost.Target) func() int {
			add := must(pyhost.Bind[func(context.Context, int, int) (int, error)](ctx, t, "add"))
			return func() int { checkSum(must(add(ctx, 1, 2)), 3); return 1 }
		}},
		{"A method of an Object", func(t pyhost.Target) func() int {
			text := must(pyhost.Eval[*pyhost.Object](ctx, t, "'banana'"))
			return func() int { checkSum(must(pyhost.CallMethod[int](ctx, text, "count", "a")), 3); return 1 }
		}},
		{"An exception", func(t pyhost.Target) func() int {
			return func() int {
				if _, err := pyhost.Call[int](ctx, t, "add", 1, "two"); err == nil {
					log.Fatal("1 + 'two' gave no error")
				}
				return 1
			}
		}},
		{fmt.Sprint(len(rows), " records there and back"), expecting(len(rows), 1, func(t pyhost.Target) (int, error) {
			back, err := pyhost.Call[[]record](ctx, t, "same", rows)
			return len(back), err
		})},
		{"Python calling Go", expecting(items, items, func(t pyhost.Target) (int, error) { return pyhost.Call[int](ctx, t, "repeat", items) })},
		{"An item of a generator", expecting(items, items, func(t pyhost.Target) (n int, err error) {
			for _, err = range pyhost.Stream[int](ctx, t, "count", items) {
				n++
			}
			return n, err
		})},
		{"An item of a Go iterator", expecting(items, items, func(t pyhost.Target) (int, error) {
			return pyhost.Call[int](ctx, t, "builtins:sum", pyhost.Pass(slices.Values(slices.Repeat([]int{1}, items))))
		})},
		{"Call of an async def", expecting(3, 1, func(t pyhost.Target) (int, error) { return pyhost.Call[int](ctx, t, "add_later", 1, 2) })},
	}
}
