package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/internal/cpython"
)

const batchSize = 100

// intoBusyPython times producers against an interpreter that is in a loop. Each
// call only counts itself; closing the interpreter runs those that are left.
func (b *bench) intoBusyPython(producers int, adder func(in *pyhost.Interpreter, ran *int) func() int) func() cost {
	return func() cost {
		in := must(b.rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{}))
		busy, stop := context.WithCancel(b.ctx)
		go func() { _ = in.Exec(busy, "while True: pass") }()
		ran := &new([32]int)[16] // a cache line to itself
		add := adder(in, ran)
		var accepted atomic.Int64
		c := b.timed(producers, func(_ int, stop *atomic.Bool) (n int) {
			for !stop.Load() {
				n += add()
			}
			accepted.Add(int64(n))
			return n
		})
		stop()
		if check(in.Close(b.ctx)); int64(*ran) != accepted.Load() {
			log.Fatalf("%d pending calls were accepted, and %d ran", accepted.Load(), *ran)
		}
		return c
	}
}

func (b *bench) pending() {
	counter := func(ran *int) pyhost.PendingCall {
		return func(*pyhost.Thread) error { *ran++; return nil }
	}
	singly := func(in *pyhost.Interpreter, ran *int) func() int {
		call := counter(ran)
		return func() int { check(in.AddPendingCall(b.ctx, call)); return 1 }
	}
	inBatches := func(in *pyhost.Interpreter, ran *int) func() int {
		calls := slices.Repeat([]pyhost.PendingCall{counter(ran)}, batchSize)
		return func() int { return must(in.Pending().AddBatch(b.ctx, calls...)) }
	}
	native := func(in *pyhost.Interpreter, ran *int) func() int {
		add := must(cpython.NativeQueue(in.ID(), func(uint64) { *ran++ }))
		return func() int {
			if add(0) {
				return 1
			}
			runtime.Gosched()
			return 0
		}
	}
	for _, producers := range []int{1, 8, 64, 1024} {
		baseline := contestant{"native pending", b.intoBusyPython(producers, native)}
		b.compare(fmt.Sprintf("Pending calls from %d, singly", producers), 3, b.intoBusyPython(producers, singly), baseline)
		b.compare(fmt.Sprintf("Pending calls from %d, in batches of %d", producers, batchSize), 10, b.intoBusyPython(producers, inBatches), baseline)
	}
}
