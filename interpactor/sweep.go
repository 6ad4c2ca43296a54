package interpactor

import (
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

// sweepAfter is how long dropped handles wait for a call to come by. That costs
// less than a turn at the GIL, and runs their finalizers on the call's thread.
const sweepAfter = time.Millisecond

// Sweep implements engine.Keeper. Its steps fail only if the interpreter is
// ending, which drops everything.
func (c *Client) Sweep(due func() bool) {
	time.AfterFunc(sweepAfter, func() {
		if !due() {
			return
		}
		entry, err := c.Ensure(c.gate.Life)
		if err != nil {
			return
		}
		defer func() { _ = entry.Release() }()
		if call, err := entry.NewCall(); err == nil {
			call.Op = engine.Sweep
			_ = entry.Run(c.gate.Life, call)
			c.Send(messages.Swept{})
		}
	})
}

// tidy is for threads that run without a GIL, which each have to free their own objects.
func (in *interpreter) tidy() {
	if u, ok := in.home.Native.(engine.Untidy); ok && !in.empty && u.LeavesObjects() {
		for _, w := range in.workers {
			w.Tidy()
		}
	}
}
