package messages

// The pending-call protocol, between producers, a queue actor and the threads
// of its interpreter.
//
//	room taken ──Pending──▶ queued ──Pass, Summon──▶ offered ──▶ running ──▶ ran
//	                          │                       │   ▲         │
//	                          │                       │   └PassOver─┘ leftovers
//	                          └─────────Abort─────────┴──▶ reported as not run
//
// Invariants:
//   - A call is accepted when its producer has taken room at the queue's gate,
//     so the queue and the actor's mailbox are bounded together.
//   - An accepted call runs once or is reported once: whoever advances its
//     Pass's Next past it has it.
//   - A queue has one Pass out at a time, so its calls start in order, and its
//     passes never nest.
//   - Every Pass is taken: by running code when it answers the bell, or else by
//     a thread that is summoned for it. A call that blocks without the GIL holds
//     up no other lane, unless both are the main thread's.
//   - A queue keeps its interpreter from Drained until it is empty.

import (
	"sync/atomic"
	"time"
)

// Lane is one of an interpreter's queues. It is a plain value.
type Lane int

// The lanes, in the order in which a thread serves them, which is CPython's.
const (
	SignalLane  Lane = iota // main thread only
	CallLane                // any thread
	MainLane                // main thread only
	CollectLane             // any thread
	Lanes
)

// MainOnly reports whether only the main thread serves the lane.
func (l Lane) MainOnly() bool { return l == SignalLane || l == MainLane }

// Users reports whether the lane is for users' pending calls.
func (l Lane) Users() bool { return l == CallLane || l == MainLane }

// Pending is a pending call, and the message that queues it.
type Pending interface {
	// RunPending receives the public handle of the thread that runs it.
	RunPending(thread any) error
}

// Pass is a run of calls on offer to the threads.
type Pass struct {
	Calls []Pending
	Next  atomic.Int64
}

type (
	// OpenQueue asks the interpreter actor to start a queue's actor.
	OpenQueue struct {
		Queue any
		Reply chan struct{}
	}
	// Batch queues several calls.
	Batch []Pending
	// PassOver returns the Pass. Interrupted is how long running code was kept
	// waiting for it, if there was any.
	PassOver struct{ Interrupted time.Duration }
	// QueueTick comes from the queue's timer.
	QueueTick struct{}
	// Summon asks the interpreter actor to ring the bell for a lane, to wake a
	// thread for it, or both.
	Summon struct {
		Lane       Lane
		Bell, Wake bool
	}
	// Serve makes a worker run the passes on offer.
	Serve struct{}
	// Relay makes a helper deliver the rings that a pass is in the way of.
	Relay struct{}
)
