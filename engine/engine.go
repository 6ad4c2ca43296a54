// Package engine is the interface that the actors drive, and the bare engine,
// which implements it without Python.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// Engine makes interpreters. Any goroutine may use it, locked to its OS thread.
type Engine interface {
	// Preinitialize makes the calling thread the main thread. Initialize or
	// Abandon follows it there.
	Preinitialize(host Host) error
	// Abandon undoes Preinitialize.
	Abandon() error
	// Initialize starts the core, and returns the main interpreter's first
	// thread, attached.
	Initialize(b Breaker) (Thread, error)
	// Finish completes the start. It is for that thread, attached.
	Finish() error
	// NewInterpreter returns a new interpreter's first thread, attached.
	NewInterpreter(sharedGIL bool, b Breaker) (Thread, error)
	// NativeLock reports whether Attach takes a lock that running code drops
	// and retakes unseen. It needs no locked OS thread.
	NativeLock() bool
	// OSThread numbers the calling OS thread. A thread state may be reused
	// wherever the number is the same.
	OSThread() uint64
	// Listen makes the Host receive the named events of one interpreter, or of
	// EveryInterpreter. It needs no locked OS thread.
	Listen(ctx context.Context, interpreter int64, events []string) error
	// Inspect describes the interpreters, newest first. It takes no GIL, and
	// needs no locked OS thread.
	Inspect(ctx context.Context) ([]InterpreterState, error)
}

// Interpreter is one interpreter of an engine. Any goroutine may use it until
// its first thread starts End.
type Interpreter interface {
	// ID is 0 for the main interpreter and is not reused within a runtime.
	ID() int64
	// NewThread makes a detached thread state for the calling OS thread.
	NewThread(b Breaker) (Thread, error)
	// StopThreads asks the threads that guest code started to exit.
	StopThreads()
	// Poke makes running code call Poll on its thread's Breaker soon: that of
	// the main thread, or of any.
	Poke(mainThread bool)
}

// Freezer is an Interpreter that holding its native lock does not stop. Any
// goroutine may use it.
type Freezer interface {
	// Freeze returns once nothing runs, or life has ended.
	Freeze(life context.Context) (thaw func())
}

// Parallel is an Interpreter whose attached threads may run at the same time.
type Parallel interface {
	// Unlocked reports whether they do at present. Any goroutine may call it.
	Unlocked() bool
	// StopOthers returns once no other thread runs. It is for an attached thread.
	StopOthers() (resume func())
}

// Weigher is an Interpreter that may know its memory.
type Weigher interface {
	// Memory is in bytes, or negative if it is not known. Any goroutine may call it, also after End.
	Memory() int64
}

// Untidy is an Interpreter that may leave a dropped object to the thread that made it.
type Untidy interface {
	// LeavesObjects reports whether it does. Any goroutine may call it.
	LeavesObjects() bool
}

// Tidier is a Thread that may have things left for its next check.
type Tidier interface {
	// Tidy does them, on the attached thread.
	Tidy()
}

// Unwinder is a Thread that can survive runtime.Goexit in a callback. The request
// that is running then ends with it.
type Unwinder interface {
	// CanUnwind reports whether it can where it is. It is for the exiting goroutine.
	CanUnwind() bool
}

// ErrExiting is what guest code gets from callbacks while it unwinds. Any goroutine may use it.
var ErrExiting = errors.New("pyhost: Go code has called runtime.Goexit")

// FlushFailure is RunExitHooks's error for why flushing failed, if it did. Any goroutine may call it.
func FlushFailure(interpreter int64, why string) error {
	if why == "" {
		return nil
	}
	return fmt.Errorf("pyhost: flushing the output of interpreter %d: %s", interpreter, why)
}

// Thread is one thread state. Only its OS thread may use it, except for ID,
// Ring and Discard.
type Thread interface {
	Interpreter() Interpreter
	// ID tells the thread from the others that are running. Any goroutine may call it.
	ID() uint64
	// Attach makes the thread state current, waiting for the native lock.
	Attach()
	// Detach undoes Attach.
	Detach()
	// Run executes r on the attached thread.
	Run(r *Request) error
	// Ring makes running code consult the thread's Breaker soon. Any goroutine
	// may call it until the interpreter's first thread starts End.
	// It returns false if a Poll is in the way, and Relay has to follow.
	Ring() bool
	// Relay delivers, from this attached thread, the rings that a Poll is in the way of.
	Relay()
	// SetTracer installs fn, or nothing, in the attached thread or in all of its
	// interpreter's, present and future.
	SetTracer(slot TraceSlot, all bool, fn Tracer) error
	// Reset takes from the thread what its user installed, before the next one
	// attaches. It needs no GIL.
	Reset()
	// Frames returns the attached thread's stack, innermost last.
	Frames() []Frame
	// Handled returns the exception that the attached thread is handling, or nil.
	Handled() error
	// Delete destroys the attached thread state and drops the native lock.
	Delete()
	// Discard destroys the idle thread state from another thread, which is
	// attached to the same interpreter.
	Discard()
	// RunExitHooks joins the interpreter's threads and runs its atexit
	// callbacks, and reports output that could not be flushed. It is for the attached first thread.
	RunExitHooks() error
	// End destroys the interpreter, and with the main interpreter the runtime.
	// It is for the attached first thread, and drops the native lock.
	End() error
}

// Breaker decides what happens to a thread whose doorbell rang. The engine
// calls it with the native lock held, possibly from another thread.
type Breaker interface {
	// Break returns what to raise. self is true on the thread that was rung.
	// The Throw goes with Interrupt.
	Break(self bool) (Signal, *Throw)
	// Poll runs pending calls. It is only for the thread itself, inside Run.
	Poll()
	// Postpone asks for another ring soon, because this is no place to raise.
	Postpone()
	// Tidy asks for Tidier.Tidy on a worker, once it is free. Any goroutine may call it.
	Tidy()
	// Lend runs a callback on the thread itself, in the middle of guest code.
	Lend(fn Callback) error
	// BeginCall and EndCall are Lend for Go code that runs without the native
	// lock, which the engine drops and retakes. The context is the running
	// request's, or else idle's, if that is not nil. returned is false during runtime.Goexit.
	BeginCall(idle context.Context) context.Context
	EndCall(returned bool)
	// Context ends when the thread's work is to, and InPass reports whether that
	// is a pending call. They are for the thread itself.
	Context() context.Context
	InPass() bool
	// Fail fails the interpreter. Any goroutine may call it.
	Fail(cause error)
	// Adopt returns the Breaker for one callback on a thread that guest code
	// started in the same interpreter.
	Adopt(native Thread) Breaker
}

// Signal is what an engine raises in running code. It is a plain value.
type Signal uint8

// The signals.
const (
	Proceed   Signal = iota // raise nothing
	Cancel                  // raise the cancellation
	Insist                  // raise it, and ask again at the very next check
	Interrupt               // raise what the Throw names
)

// Grace is how long cancelled code may spend in its except and finally blocks
// before the cancellation is raised again.
const Grace = 250 * time.Millisecond

// Throw is an exception for Interrupt. It is immutable.
type Throw struct {
	// Class is a built-in exception, or named like a function.
	Class string
	// Done has room for the answer: nil once it is raised, or why it is not.
	Done chan error
}

// Op is a kind of Request. It is a plain value.
type Op uint8

// The operations.
const (
	Call  Op = iota // call the function named by Text
	Eval            // evaluate the expression in Text
	Exec            // execute the statements in Text
	Build           // return the value in Data, which may be made by calls
	Sweep           // do only what a HandleOwner does first
)

// Request is work for Thread.Run. One goroutine owns it at a time.
type Request struct {
	Op   Op
	Text string
	// Data holds the encoded arguments, and after Run the encoded result.
	Data []byte
	// Cargo is nil, or the codec's record of what goes with Data.
	Cargo any
}

// Coroutine is what Run returns if the result has yet to be awaited. One of its
// methods is to follow, on the same thread, attached.
type Coroutine interface {
	error
	// Start hands it to an event loop, which ctx cancels. Unless that fails, done
	// is called once, on any thread, after the Request has got its result.
	Start(ctx context.Context, done func(error)) error
	Discard()
}

// Raised is the error for an exception in guest code. It is immutable.
type Raised struct {
	// Description is the exception and its chain, encoded like a result.
	Description []byte
	// Origins has, for each exception of the chain, the Go error that it was
	// raised for, or nil.
	Origins []error
	// Summary is for where nobody will decode the description.
	Summary string
}

func (r *Raised) Error() string { return cmp.Or(r.Summary, "exception in guest code") }

// Unwrap returns the origin of the exception itself.
func (r *Raised) Unwrap() error { return r.Origins[0] }
