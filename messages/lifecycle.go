package messages

// The lifecycle protocol. An interpreter goes through these stages:
//
//	Starting ─▶ Open ─▶ Drained ───▶ Exited ───────▶ Finished ───▶ Ended
//	                    no calls,    threads joined,  Go's exit     interpreter
//	                    no guests    atexit run       hooks run     destroyed
//
// Close names the stage to advance to. The runtime closes in CPython's order:
// all to Drained, main to Exited, the others to Ended newest first, then main.
//
// Invariants:
//   - Stages only advance, and each is reported once with Progress.
//   - The first thread creates the interpreter, and is the last to leave it.
//   - Main ends last.
//   - After Abort or Failed every caller and waiter has an error at once, and
//     Close is answered in bounded time. No actor is ever restarted.

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/engine"
)

// Stage is a step in an interpreter's life. It is a plain value.
type Stage uint8

// The stages, in order.
const (
	Starting Stage = iota
	Open
	Drained
	Exited
	Finished
	Ended
)

// Between callers and the runtime actor.
type (
	// Create asks for a new interpreter, or with Main for the use of the main one.
	Create struct {
		Main, SharedGIL bool
		// Engine, if set, makes it instead of the runtime's.
		Engine engine.Engine
		Reply  chan Created
	}
	// Created answers Create with the interpreter's client, before it is Open.
	Created struct {
		Client any
		Err    error
	}
	// Publish adds an interpreter's handle to what List returns.
	Publish struct {
		Interpreter *actor.PID
		Handle      any
	}
	// Vacate gives up the use of the main interpreter.
	Vacate struct{}
	// List asks for the published handles.
	List struct{ Reply chan []any }
)

// Between an interpreter actor and those above it.
type (
	// Progress tells the runtime actor how an interpreter stands.
	Progress struct {
		Interpreter *actor.PID
		Stage       Stage
		// Stuck is set when the next stage is overdue.
		Stuck error
		// Failure is set once the interpreter has failed, and must be closed.
		Failure error
	}
	// Close asks an interpreter to advance to a stage, or the runtime to close.
	Close struct{ Until Stage }
	// Abort fails the calls that a Close is waiting for.
	Abort struct{ Cause error }
	// Failed tells an actor that it panicked, or that something it depends on has failed.
	Failed struct{ Cause error }
	// Resize sets the number of worker threads.
	Resize struct{ Threads int }
	// AtExit registers an exit hook with an interpreter actor or the runtime actor.
	AtExit struct {
		Hook  engine.Callback
		Reply chan error
	}
	// GateEmpty says that the last caller has left a closing interpreter.
	GateEmpty struct{}
	// Overdue comes from the timer that bounds the step after Stage.
	Overdue struct{ Stage Stage }
)

// Between an interpreter actor and its threads.
type (
	// Step asks the first thread for its part in reaching a stage.
	Step struct {
		Stage Stage
		// Guests are to be retired first.
		Guests []Thread
		// Hooks are to be run last first.
		Hooks []engine.Callback
	}
	// Stepped answers Step. It also reports the first thread's start, with no
	// Interpreter if that failed or was called off.
	Stepped struct {
		Interpreter engine.Interpreter
		Err         error
	}
	// Retire makes a thread actor delete its thread state and stop.
	Retire struct{}
)
