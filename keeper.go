package pyhost

import (
	"time"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/interpactor"
)

// sweepAfter is how long dropped handles wait for a call to come by. That costs
// less than a turn at the GIL, and runs their finalizers on the call's thread.
const sweepAfter = time.Millisecond

// keeper is how handles find their way back to an interpreter.
type keeper struct {
	in *Interpreter // only its client may be used
}

// target returns where the calling goroutine's work runs.
func (k keeper) target() Target {
	if entry := k.in.client.Home().OwnEntry(); entry != nil {
		return &Thread{entry}
	}
	return k.in
}

// keepHandles is for an open interpreter, before any call. The main interpreter
// stays with its first client, which is no lease.
func keepHandles(client *interpactor.Client) {
	if owner, ok := client.Home().Native.(codec.Owner); ok {
		owner.SetKeeper(keeper{&Interpreter{client: client}})
	}
}

// Sweep implements codec.Keeper.
func (k keeper) Sweep(due func() bool) {
	time.AfterFunc(sweepAfter, func() {
		if !due() {
			return
		}
		// These fail only if the interpreter is ending, which drops everything.
		life := k.in.client.Home().Life
		if th, err := newThread(k.in.client.Ensure(life)); err == nil {
			_, _ = build[any](life, th, nil)
			_ = th.Release()
		}
	})
}
