package main

import (
	"log"
	"sync/atomic"

	"github.com/pyhost/pyhost"
)

// buffers compares a large buffer with a small one: with no copy they cost the same.
func (b *bench) buffers() {
	in := must(b.rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{Setup: addSource + "\ndef last(view): return view[-1]"}))
	defer func() { check(in.Close(b.ctx)) }()
	attached := func(prepare func(th *pyhost.Thread) (step func())) func() cost {
		return func() cost {
			th := must(in.Ensure(b.ctx))
			defer func() { check(th.Release()) }()
			step := prepare(th)
			return b.timedHere(func(stop *atomic.Bool) (n int) {
				for ; n == 0 || !stop.Load(); n++ {
					step()
				}
				return n
			})
		}
	}
	expect := func(got, want byte) {
		if got != want {
			log.Fatalf("the buffer ends with %d, want %d", got, want)
		}
	}
	lend := func(size int) func() cost {
		return attached(func(th *pyhost.Thread) func() {
			data := make([]byte, size)
			return func() {
				data[size-1]++
				loan := pyhost.Lend(&data)
				last := must(pyhost.Call[byte](b.ctx, th, "last", loan))
				data = must(loan.Reclaim(b.ctx))
				expect(last, data[size-1])
			}
		})
	}
	borrow := func(size int) func() cost {
		return attached(func(th *pyhost.Thread) func() {
			o := must(pyhost.Call[*pyhost.Object](b.ctx, th, "operator:mul", []byte{7}, size))
			return func() {
				check(pyhost.Borrow(b.ctx, o, func(data []byte) error {
					expect(data[size-1], 7)
					return nil
				}))
			}
		})
	}
	b.compare("Buffers: lending 16 MiB, a call and Reclaim", 0.9, lend(16<<20), contestant{"1 KiB", lend(1 << 10)})
	b.compare("Buffers: borrowing 16 MiB", 0.9, borrow(16<<20), contestant{"1 KiB", borrow(1 << 10)})
}
