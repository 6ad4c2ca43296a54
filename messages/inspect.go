package messages

// The inspection protocol: Members to the runtime actor, and then Inspect to
// each interpreter actor.
//
// Invariant: no answer waits for a thread or a GIL.

type (
	// Members asks for the interpreters' clients.
	Members struct{ Reply chan []any }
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
	}
)
