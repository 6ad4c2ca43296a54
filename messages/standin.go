package messages

// The stand-in protocol, for a worker that a cancelled call keeps in C or in Go.
//
//	serving ──Left, and still not over──▶ away ──Rollcall──▶ back ──relieved──▶ serving
//	                                      │  ▲
//	                  no GIL for StuckAfter  a thread has it
//	                                      ▼  │
//	                                   quarantined
//
// While a worker is away, a stand-in serves its share of the queue. A stand-in
// that is kept in the same way is replaced. In quarantine, calls do not run.
//
// Invariants:
//   - A worker that is back takes no call while its stand-in runs one that has a caller.
//   - A quarantine ends as soon as a thread can serve again.

import "context"

type (
	// Left says that a caller has left a call that Worker was running.
	Left struct {
		Worker Thread
		Over   func() bool
	}
	// Due runs Do inside the interpreter actor. It comes from a timer or a worker.
	Due struct{ Do func() }
	// Rollcall has a worker call Back, and then wait until Relieved ends.
	Rollcall struct {
		Back     func()
		Relieved context.Context
	}
	// Relieve is Retire for a stand-in, which first calls Done.
	Relieve struct{ Done func() }
)
