package messages

// The gilstate protocol, between a goroutine in Ensure, the interpreter actor
// and the guest thread states that it keeps for reuse.
//
//	(new) ──Claim, Bind──▶ claimed ──Unclaim──▶ idle ──Retire──▶ deleted
//	                          ▲                  │
//	                          └──────Claim───────┘
//
// Invariants:
//   - A goroutine claims only while it is on deck, so waiters own no OS thread.
//   - A guest has one claimant, and only ever on the OS thread that bound it.
//   - A nested Ensure only counts: the guest stays claimed until the count is 0.
//   - Only an idle guest is retired, by a thread that holds the GIL.

type (
	// Claim asks for a guest that fits the sender's OS thread.
	Claim struct {
		OSThread uint64
		Reply    chan Claimed
	}
	// Claimed answers Claim. Evicted, if set, is a guest for the claimant to retire.
	Claimed struct{ Guest, Evicted Thread }
	// Bind makes a new guest create its thread state, on the sender's OS thread.
	Bind struct{}
	// Unclaim returns a guest.
	Unclaim struct{ Guest Thread }
)
