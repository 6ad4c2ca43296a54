package messages

// The pause protocol, between a caller and the actor that owns a GIL.
//
//	running ──Pause──▶ stopping ──nobody inside, or Vacant──▶ stopped
//	   ▲                  │                                      │
//	   └──────────────────┴───────last Resume, or Close──────────┘
//
// Invariants:
//   - From Pause on there are no grants, and Stop is rung.
//   - With a native lock the scout keeps it while stopped, which also stops the
//     threads that do not ask.
//   - Each Pause is answered once, and Resume undoes it whether or not it was.

// PauseToken tells one pause from another.
type PauseToken struct{ _ byte }

type (
	// Pause asks for a stop. Stopped may be nil.
	Pause struct {
		Token   *PauseToken
		Stopped chan error
	}
	// Resume undoes a Pause. Sent to the runtime actor, it undoes PauseAll.
	Resume struct{ Token *PauseToken }
	// PauseAll asks the runtime actor for its interpreters' clients, for the
	// sender to pause. The actor pauses those that start later.
	PauseAll struct {
		Token *PauseToken
		Reply chan []any
	}
)
