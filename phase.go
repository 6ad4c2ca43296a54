package pyhost

import (
	"context"
	"fmt"
	"iter"

	"github.com/pyhost/pyhost/messages"
)

// Phase is a step in a runtime's life. Phases only advance. It is a plain value.
type Phase uint8

const (
	// Uninitialized is where [New] leaves a runtime. Hooks can be added.
	Uninitialized = Phase(messages.Uninitialized)
	// Preinitializing lasts while the library is loaded and pre-configured.
	Preinitializing = Phase(messages.Preinitializing)
	// Preinitialized means that the allocator and the locale are chosen.
	Preinitialized = Phase(messages.Preinitialized)
	// CoreInitialized means that the main interpreter runs code, through
	// [Runtime.Ensure] and [Runtime.Pending], with only built-in and frozen modules.
	CoreInitialized = Phase(messages.CoreInitialized)
	// Initialized is fully usable. It lasts through the early steps of Close.
	Initialized = Phase(messages.Initialized)
	// Finalizing begins when only the main interpreter is left, and its Python
	// atexit callbacks have run.
	Finalizing = Phase(messages.Finalizing)
	// Finalized is the end.
	Finalized = Phase(messages.Finalized)
)

var phaseNames = [...]string{"uninitialized", "preinitializing", "preinitialized", "core initialized", "initialized", "finalizing", "finalized"}

// String returns the phase in lower-case words.
func (p Phase) String() string { return nameOf(p, phaseNames[:]) }

func nameOf[T ~uint8 | ~int](value T, names []string) string {
	if value >= 0 && int(value) < len(names) {
		return names[value]
	}
	return fmt.Sprintf("%T(%d)", value, int(value))
}

// Phase returns the runtime's current phase.
func (rt *Runtime) Phase() Phase { return Phase(rt.client.Phase()) }

// Phases yields the phase at the time of the call and then each later one,
// however slowly it is read. It ends after [Finalized], or with ctx.
func (rt *Runtime) Phases(ctx context.Context) iter.Seq[Phase] {
	phases := rt.client.Phases(ctx)
	return func(yield func(Phase) bool) {
		phases(func(p messages.Phase) bool { return yield(Phase(p)) })
	}
}

// Advance initializes the runtime as far as phase, which is [Preinitialized],
// [CoreInitialized] or [Initialized], and does nothing if it is already there. A
// failure closes the runtime. If ctx ends first, the work goes on.
func (rt *Runtime) Advance(ctx context.Context, phase Phase) error {
	if phase < Preinitialized || phase > Initialized {
		return fmt.Errorf("pyhost: a runtime cannot stop at the phase %v", phase)
	}
	return rt.client.Advance(ctx, messages.Phase(phase))
}

// MainThread returns the [Thread.ID] of the thread that initializes and
// finalizes the runtime, and runs its signal handlers. It is 0 before [CoreInitialized].
func (rt *Runtime) MainThread() uint64 { return rt.client.Main.FirstThread() }
