package messages

// The GIL protocol, between threads and the interpreter actor that owns the GIL.
//
//	outside ──Acquire──▶ queued ──grant──▶ on deck ──Acquired──▶ inside
//	   ▲                   │                  │                    │
//	   └─────Withdraw──────┴──────────────────┘                    │
//	   └───────────────────────────Release─────────────────────────┘
//
// The head of the queue goes on deck when the deck is free and
//   - nobody is inside; or, on an engine with a native lock,
//   - it is Patient; or
//   - that lock is off, as in the free-threaded build; or
//   - the scout reports Vacant.
//
// Invariants:
//   - Grants follow the order of Acquire.
//   - At most one thread is on deck. Without a native lock, at most one is on
//     deck or inside.
//   - A Withdraw that crosses its grant passes the grant on.
//   - Drop is rung once a waiter has seen no grant for one switch interval, and
//     at once while an impatient waiter is on deck behind other threads.

import "sync/atomic"

// Waiter is a place in the GIL's queue. It is not reused after Withdraw.
type Waiter struct {
	// Patient waiters may block on the native lock, which they cannot leave.
	Patient bool
	Granted chan struct{}
	// Goroutine is the id of the one that waits.
	Goroutine atomic.Int64
}

// NewWaiter returns a Waiter with room for its grant. Any goroutine may call it.
func NewWaiter(patient bool) *Waiter {
	return &Waiter{Patient: patient, Granted: make(chan struct{}, 1)}
}

type (
	// Acquire joins the queue.
	Acquire struct{ Waiter *Waiter }
	// Withdraw leaves the queue, or the deck.
	Withdraw struct{ Waiter *Waiter }
	// Acquired says that the thread on deck has the native lock.
	Acquired struct{}
	// Release says that a thread inside has dropped the GIL.
	Release struct{}
	// SwitchDue comes from the timer of the switch interval.
	SwitchDue struct{}
	// Probe asks the scout to wait for the native lock on behalf of a waiter
	// that must stay free to withdraw.
	Probe struct{}
	// Vacant says that the scout has the native lock. It keeps it until Seen,
	// so whoever takes it next finds Drop already rung.
	Vacant struct {
		Seen chan<- struct{}
		// Running is set if that has not stopped the interpreter's threads.
		Running bool
	}
)
