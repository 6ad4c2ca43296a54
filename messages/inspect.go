package messages

// The inspection protocol: Members to the runtime actor, and then Inspect to
// each interpreter actor.
//
// Invariant: no answer waits for a thread or a GIL.

type (
	// Members asks for the interpreters' clients.
	Members struct{ Reply chan []any }
	// Pools asks for the pools, newest first.
	Pools struct{ Reply chan []NumberedPool }
	// NumberedPool is a pool's client, and the id of its actor. Pools are numbered from 1.
	NumberedPool struct {
		Number int
		Actor  string
		Client any
	}
	// Inspect asks what an interpreter actor knows.
	Inspect struct{ Reply chan Inspected }
	// Inspected answers Inspect.
	Inspected struct {
		// ID is -1 until the interpreter is open.
		ID        int64
		SharedGIL bool
		Paused    bool
		// Waiters are the goroutines on deck and in the GIL's queue, in order.
		Waiters []int64
		Calls   int
		Pending [Lanes]int
		// Actor is the id of the interpreter's actor, and Pool that of its pool's, if it has one.
		Actor, Pool string
	}
)
