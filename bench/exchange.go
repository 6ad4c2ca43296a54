package main

import (
	"context"
	"sync/atomic"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/bench/baseline"
	"github.com/pyhost/pyhost/bench/baseline/callback"
)

const exchangeSource = `
import asyncio, go
def repeat(name, n):
    add = eval(name)
    for i in range(n):
        if add(i, 2) != i + 2: raise ValueError(i)
def echo(there, back):
    for n in there: back.send(n + 1)
def bounce(there, back, times):
    for n in range(times):
        there.send(n)
        if back.recv() != n + 1: raise ValueError(n)
async def add_later(a, b): return a + b
async def await_go(n):
    for i in range(n): await go.later(i, 2)
`

type operands struct{ A, B int }

func (b *bench) exchangeInterpreter() *pyhost.Interpreter {
	add := func(_ context.Context, a, b int) (int, error) { return a + b, nil }
	return must(b.rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{Setup: exchangeSource, Modules: []pyhost.Module{{Name: "go", Members: map[string]any{
		"plain": add, "later": pyhost.Async(add),
		"typed": pyhost.Func(func(_ context.Context, p operands) (int, error) { return p.A + p.B, nil }),
	}}}}))
}

// inBatches times batch, which does n operations.
func (b *bench) inBatches(n int, batch func()) func() cost {
	return func() cost {
		return b.timed(1, func(_ int, stop *atomic.Bool) (done int) {
			for ; done == 0 || !stop.Load(); done += n {
				batch()
			}
			return done
		})
	}
}

func (b *bench) stdlib(in *pyhost.Interpreter, work string) contestant {
	python := must(pyhost.Eval[string](b.ctx, in, "__import__('sys').executable"))
	return contestant{"stdlib", func() cost {
		wall, cpu, err := baseline.Stdlib(b.ctx, python, work, b.length)
		check(err)
		return cost{wall: wall, cpu: cpu}
	}}
}

// report is for work that has no baseline.
func (b *bench) report(work string, run func() cost) {
	if b.only.MatchString(work) {
		b.row(work, b.medians(contestant{run: run})[0].String(), "", "", "", "")
	}
}

func (b *bench) exchange() {
	const n = 1000
	in, other := b.exchangeInterpreter(), b.exchangeInterpreter()
	defer func() { check(in.Close(b.ctx)); check(other.Close(b.ctx)) }()
	call := func(times int, function string, args ...any) func() cost {
		return b.inBatches(times, func() { must(pyhost.Call[any](b.ctx, in, function, append(args, times)...)) })
	}
	check(pyhost.Do(b.ctx, in, func(*pyhost.Thread) error { callback.Install(); return nil }))
	byHand := contestant{"by hand", call(10*n, "repeat", "by_hand")}
	b.compare("Python calling Go, through Func", 0.5, call(10*n, "repeat", "go.typed"), byHand)
	b.compare("Python calling Go, a plain func", 0.5, call(10*n, "repeat", "go.plain"), byHand)

	there, back := pyhost.NewChannel[int](1), pyhost.NewChannel[int](1)
	go func() { must(pyhost.Call[any](b.ctx, other, "echo", there, back)) }()
	defer there.Close()
	b.compare("Channel ping-pong between two interpreters", 10, call(n, "bounce", there, back), b.stdlib(in, "queues"))

	addLater := func(int) adder {
		return func(x, y int) int { return must(pyhost.Call[int](b.ctx, in, "add_later", x, y)) }
	}
	b.report("Call of an async def, 64 callers", b.closedLoop(64, addLater))
	b.report("Awaiting Go", call(n, "await_go"))
}
