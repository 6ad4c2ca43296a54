package messages

// The phase protocol, between callers, the runtime actor and the main thread.
//
//	Uninitialized ─▶ Preinitializing ─▶ Preinitialized ─▶ CoreInitialized ─▶ Initialized
//	      │                 │                  │                 │                │
//	      └─────────────────┴──────────────────┴──Close, or a failure─────────────┤
//	                                                   Finalized ◀─ Finalizing ◀──┘
//
// Invariants:
//   - Phases only advance, and a watcher sees each that is entered.
//   - The main thread takes no step that nobody asked for, and none after Close.
//   - Finalizing comes after every other interpreter has ended.

// Phase is a step in a runtime's life. It is a plain value.
type Phase uint8

// The phases, in order.
const (
	Uninitialized Phase = iota
	Preinitializing
	Preinitialized
	CoreInitialized
	Initialized
	Finalizing
	Finalized
)

type (
	// Advance asks the runtime actor to reach a phase.
	Advance struct{ Phase Phase }
	// Reached tells it that the main thread has, or why not.
	Reached struct {
		Phase Phase
		Err   error
	}
	// Finish asks the main thread, through its interpreter, to go from the core to Initialized.
	Finish struct{ Report func(error) }
)
