package messages

// The pool protocol. Callers put calls in one queue that the workers of all
// serving members take from, so the pool actor sees no call. It decides who is a
// member:
//
//	            ┌──────────── died, or stuck ────────────┐
//	            │                                        ▼
//	starting ─▶ spare ─Join─▶ serving ─Quit─▶ retiring ─▶ closing ─▶ ended
//	   │                          spent, old,     unpinned   │         ▲
//	   ▼                          reloaded                   ▼         │
//	 failed: back off, or give up                         abandoned ───┘
//
// Invariants:
//   - A member only moves forwards, and serves only once it has run every
//     remembered step.
//   - A call is admitted by the worker that is about to run it. One that is
//     refused, or whose member dies before that, has not run and goes elsewhere.
//     No other call is ever sent twice.
//   - A retiring member admits nothing, and is closed once no call, lease or
//     handle pins it. Only death, being stuck and Close override a pin.
//   - While too many members are abandoned, none is started or starts to serve.
//   - If no member serves and none is on its way, every queued call is answered.
//   - A closing pool starts no interpreter, and ends once each member has ended
//     or is abandoned.

import (
	"context"
	"errors"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// ErrRefused is a worker's answer to a pool's call that is to go elsewhere. It
// never reaches a user. Any goroutine may use it.
var ErrRefused = errors.New("pyhost: the member takes no calls now")

// Between a pool actor and the threads of a member, by way of its interpreter actor.
type (
	// Join makes workers take from the pool's queue.
	Join struct{}
	// Quit undoes Join, after the call in progress.
	Quit struct{}
)

// MemberEvent is what can happen to a member. It is a plain value.
type MemberEvent uint8

// The events.
const (
	Spent    MemberEvent = iota // it has admitted its last call
	Unpinned                    // it is retiring, and nothing needs it
	Leaving                     // somebody has asked it to close
	Died                        // its life has ended
	Gone                        // its actor has ended
)

// From members to their pool actor.
type (
	// MemberNews reports an event, perhaps late or more than once.
	MemberNews struct {
		Member any
		Event  MemberEvent
		Err    error
	}
	// Overrun reports a cancelled call that has yet to end.
	Overrun struct {
		Member any
		Over   func() bool
	}
)

// Recipe is how a pool makes members. It is immutable.
type Recipe struct {
	// Start returns an interpreter's client, even with an error if that has yet
	// to close. It blocks, so no actor calls it.
	Start func(ctx context.Context) (client any, err error)
	// Close closes it, or completes its closing, and waits. No actor calls it either.
	Close func(ctx context.Context, client any) error
	// KillAfter is 0, or how soon a member that is stuck is killed by its engine.
	KillAfter time.Duration
	// Threads is how many calls a member runs at once.
	Threads int
}

// PoolStep is something that every member is to have done, those to come too.
// It is immutable, and known by its address.
type PoolStep struct {
	Run func(ctx context.Context, client any) error
}

// Between callers and a pool actor. Close, Abort and GateEmpty apply too.
type (
	// SpawnPool asks the runtime actor for a child that it closes along with itself.
	SpawnPool struct {
		Actor  actor.Actor
		Client any
		// Ended is called once the child is gone.
		Ended func()
		Reply chan error
	}
	// Reload replaces the recipe, the steps and every member at once.
	Reload struct {
		Recipe  *Recipe
		Clients []any
		Reply   chan error
	}
	// ResizePool sets how many members serve, and ends any backoff.
	ResizePool struct {
		Size  int
		Reply chan struct{}
	}
	// Muster asks for the serving members, pinned. With a Step it includes the
	// spares, and unless there is nobody the step is remembered.
	Muster struct {
		Step  *PoolStep
		Reply chan Mustered
	}
	// Mustered answers Muster.
	Mustered struct {
		Members []any
		Err     error
	}
	// Forget withdraws a step that failed.
	Forget struct{ Step *PoolStep }
	// MemberStarted ends a start. Client is set if there is an interpreter, even with Err.
	MemberStarted struct {
		Recipe *Recipe
		Client any
		Steps  []*PoolStep
		Err    error
	}
	// PoolTick comes from the pool's one timer.
	PoolTick struct{}
)
