package messages

// The hook protocol, between a caller and the runtime actor.
//
//	proposed ──the present hooks agree──▶ SetHooks ──▶ published ──finalization──▶ dropped
//	   ▲                                     │
//	   └────another hook came in between─────┘
//
// Invariants:
//   - A published Hooks is immutable, and every thread reads the latest at each
//     event. So no event after the answer to SetHooks misses the hook.
//   - Lists only grow, until their interpreter has ended.
//   - Every hook in front of a new one has had its chance to veto it.

import (
	"errors"

	"github.com/pyhost/pyhost/engine"
)

// ErrStale answers a SetHooks that has not been shown to all hooks. Any
// goroutine may use it.
var ErrStale = errors.New("pyhost: the hooks have changed")

// AuditHook is immutable.
type AuditHook struct {
	// Interpreter is an id, or engine.EveryInterpreter.
	Interpreter int64
	// Events is empty for a hook that wants all.
	Events []string
	// Reentrant hooks also see the events that they cause.
	Reentrant bool
	Func      func(entry any, interpreter int64, event string, args []any) error
}

// Hooks is a runtime's hooks at one time.
type Hooks struct {
	// Audit has a list for each AuditHook.Interpreter.
	Audit    map[int64][]*AuditHook
	OpenCode engine.OpenCode
}

// SetHooks adds an audit hook or sets the open_code hook.
type SetHooks struct {
	// Seen is the hooks that have agreed.
	Seen     *Hooks
	Audit    *AuditHook
	OpenCode engine.OpenCode
	Reply    chan error
}
