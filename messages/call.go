package messages

// The call protocol, between a caller and an interpreter's worker threads.
//
//	queued ──Begin──▶ running ──Finish──▶ answered
//	   │                 │
//	caller leaves     caller leaves, and sends Ring
//	   ▼                 ▼
//	did not run       may have run
//
// Invariants:
//   - A call ends in exactly one of the three final states.
//   - Calls are taken in the order in which they were queued.
//   - A call that its caller left is never reused, and refers to no memory of
//     the caller's.

import (
	"context"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/telemetry"
)

// Call asks a worker thread to run a request, or Func if that is set.
type Call struct {
	engine.Request
	Err  error
	Slot Slot
	// Ctx is the caller's context. Life ends when the call is aborted.
	Ctx, Life context.Context
	// Func receives the thread's entry for the calling goroutine.
	Func func(entry any) error
	// Began is when the call was made, if it is timed.
	Began telemetry.Instant
	// Worker is set before Begin.
	Worker Thread
	// Pooled marks a pool's call, which the worker may refuse, and which has no Life.
	Pooled bool
	// Pinned is set before Begin if the worker's member stays open for the caller.
	Pinned bool
}

// Slot is the worker's side of a call's reply.
type Slot interface {
	// Begin reports whether the caller is still there. If so, Finish must follow.
	Begin() bool
	// Finish hands the call back to its caller.
	Finish()
}
