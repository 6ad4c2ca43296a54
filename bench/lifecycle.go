package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/bench/baseline"
)

// cancellation times from cancel until the loop has really ended: for an
// Interpreter, until its one thread has answered the next call.
func (b *bench) cancellation() {
	in := must(b.rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{Setup: addSource + "\ndef spin():\n    while True: pass"}))
	defer func() { check(in.Close(b.ctx)) }()
	measure := func(work string, target pyhost.Target) {
		if !b.only.MatchString(work) {
			return
		}
		var waits []time.Duration
		for range 150 * b.runs {
			ctx, cancel := context.WithCancel(b.ctx)
			cancelled := make(chan time.Time, 1)
			time.AfterFunc(time.Millisecond, func() {
				cancelled <- time.Now()
				cancel()
			})
			if _, err := pyhost.Call[any](ctx, target, "spin"); !errors.Is(err, context.Canceled) {
				log.Fatalf("the loop ended with %v", err)
			}
			b.adderOn(target)(1, 2)
			waits = append(waits, time.Since(<-cancelled))
		}
		b.row(work, duration(p99(waits)), "", "", "1 ms", verdict(p99(waits) < 1e6))
	}
	measure("Cancelling a busy loop, p99", in)
	th := must(in.Ensure(b.ctx))
	measure("Cancelling a busy loop on an attached thread, p99", th)
	check(th.Release())
}

// nearRaw is a cost within 1.15 times the raw one, as a ratio of speeds.
const nearRaw = 0.87

func (b *bench) newInterpreter() {
	each := func(cycle func()) func() cost {
		return func() cost {
			return b.timed(1, func(_ int, stop *atomic.Bool) (n int) {
				for ; n == 0 || !stop.Load(); n++ {
					cycle()
				}
				return n
			})
		}
	}
	b.compare("New interpreter and Close", nearRaw, each(func() {
		check(must(b.rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{Setup: addSource})).Close(b.ctx))
	}), contestant{"raw", each(func() { baseline.NewInterpreter(addSource, "add").Close() })})
}

func (b *bench) idle() {
	const work = "Idle with 100 interpreters, share of a core"
	if !b.only.MatchString(work) {
		return
	}
	for range 100 {
		b.adderOn(must(b.rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{Setup: addSource})))(1, 2)
	}
	c := b.medians(contestant{run: func() cost {
		return b.timed(1, func(int, *atomic.Bool) int {
			time.Sleep(b.length)
			return 1
		})
	}})[0]
	share := 100 * c.cpu / c.wall
	b.row(work, fmt.Sprintf("%.3f%%", share), "", "", "0.5%", verdict(share < 0.5))
}
