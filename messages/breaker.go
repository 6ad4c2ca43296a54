package messages

// The eval breaker protocol. A busy thread cannot read its mailbox, so requests
// go to its interpreter actor, which rings the thread's doorbell.
//
//	running ──context ends, Ring──▶ rung ──check──▶ raised once ──▶ ended
//	                                                    │             ▲
//	                                             grace over, Ring     │
//	                                                    ▼             │
//	                                            raised at every check ┘
//
// A thread handles requests in CPython's order: a pause, signals, pending calls,
// garbage collection, a drop request, and last an exception.
//
// Invariants:
//   - A ring carries no verdict. The thread looks at the contexts of the call
//     that it is running, so a late ring cannot end another call.
//   - Nothing raised for one call is left over for the next.
//   - An Interrupt is raised at most once, and never after its sender gave up.
//   - No doorbell rings once its interpreter has begun to end.

import (
	"sync/atomic"

	"github.com/pyhost/pyhost/engine"
)

type (
	// Ring rings one thread, or with a nil Thread all of the interpreter's.
	Ring struct{ Thread Thread }
	// Interrupt asks for an exception in one thread, or with a Thread of 0 in
	// any that is running a call. Whoever sets Taken answers on Done; the sender
	// sets it to give up.
	Interrupt struct {
		engine.Throw
		Thread uint64
		Taken  atomic.Bool
	}
)

// Thread is a thread actor as its interpreter actor sees it. Any goroutine may
// use it.
type Thread interface {
	// Send posts a message to the thread's mailbox.
	Send(msg any)
	// Ring rings the doorbell, leaving req for the thread if it is not nil. It
	// returns false if a pass is in the way, so that another thread has to relay.
	Ring(req *Interrupt) bool
}

// GILBell is the doorbell that all threads of one GIL share. The GIL's actor
// sets it, and any goroutine may read it.
type GILBell struct{ word atomic.Uint32 }

// Urgency says how badly other threads want the GIL. It is a plain value.
type Urgency uint32

// The urgencies, in rising order.
const (
	Unwanted Urgency = iota
	Wanted           // somebody waits: do not keep the GIL while idle
	Drop             // yield at the next checkpoint
	Stop             // the same, before any pending call: the GIL is being paused
)

// Load returns the current urgency.
func (b *GILBell) Load() Urgency { return Urgency(b.word.Load()) }

// Store sets the urgency.
func (b *GILBell) Store(u Urgency) {
	if b.Load() != u { // spare the readers' cache line
		b.word.Store(uint32(u))
	}
}

type (
	// Tidy has an idle worker do what has been left for its next check.
	Tidy struct{}
	// Swept says that a guest has dropped handles, which may leave workers something to tidy.
	Swept struct{}
)
