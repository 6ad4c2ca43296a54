package pyhost

import (
	"cmp"
	"errors"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/channel"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/cpython"
	"github.com/pyhost/pyhost/internal/exception"
	"github.com/pyhost/pyhost/internal/process"
	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/poolactor"
)

// A request that is refused or given up matches one of these two with
// [errors.Is], and also its cause, such as the context's error or [ErrClosed].
// Any goroutine may test for them, as for all the errors below.
var (
	// ErrNotRun marks a request that certainly did not start, so it is safe to repeat.
	ErrNotRun = messages.ErrNotRun
	// ErrMayHaveRun marks a request that started. It may have had any of its effects.
	ErrMayHaveRun = messages.ErrMayHaveRun
)

// Errors of runtimes, interpreters and pools.
var (
	// ErrNoPython means that Start could not find or load a usable CPython. The
	// error names each candidate and its remedy. Python code that is given to the
	// [Bare] engine fails with [errors.ErrUnsupported] instead.
	ErrNoPython = pyfind.ErrNotFound
	// ErrRuntimeLive means that the process already has a CPython runtime.
	ErrRuntimeLive = cpython.ErrRuntimeLive
	// ErrNotInitialized means that [Runtime.Advance] has yet to reach the phase that is needed.
	ErrNotInitialized = messages.ErrNotInitialized
	// ErrClosed means that the target or its runtime is closing or closed, or that
	// a Lease has been released.
	ErrClosed = messages.ErrClosed
	// ErrStuck means that a thread did not stop when it was told to. Close returns
	// it for those that it leaves behind, and calls get it from an interpreter
	// that has no other thread, or that was killed or replaced for it.
	ErrStuck = messages.ErrStuck
	// ErrMemoryLimit means that a child process was killed for exceeding
	// [ProcessConfig.MemoryLimit].
	ErrMemoryLimit = process.ErrMemoryLimit
	// ErrFailed means that a bug in pyhost has closed the interpreter or runtime.
	ErrFailed = messages.ErrFailed
	// ErrQueueFull means that a pending call, or a pool's call, was refused for lack of room.
	ErrQueueFull = interpactor.ErrQueueFull
	// ErrPoolDown means that a pool has no interpreter and has stopped starting
	// them. The same error also matches the cause.
	ErrPoolDown = poolactor.ErrDown
)

// Errors of values, and of a [Thread], [Object], [Loan] or [Channel].
var (
	// ErrConversion means that an argument or a result does not fit its type. The
	// error gives the path to the part that does not, such as result[3].score.
	ErrConversion = codec.ErrConversion
	// ErrWrongGoroutine means that a Thread was used by another goroutine.
	ErrWrongGoroutine = messages.ErrWrongGoroutine
	// ErrReleased means that a Thread was used after its release.
	ErrReleased = messages.ErrReleased
	// ErrObjectClosed means that an Object was used after its Close.
	ErrObjectClosed = errors.New("pyhost: the Object is closed")
	// ErrStillLent means that Python can still reach a Loan's memory.
	ErrStillLent = errors.New("pyhost: the memory is still lent")
	// ErrReclaimed means that a Loan was used after its Reclaim.
	ErrReclaimed = codec.ErrLoanClosed
	// ErrChannelClosed is what a Channel gives a sender once it is closed, and a
	// receiver once it is empty too. Python sees pyhost.ChannelClosed.
	ErrChannelClosed = channel.ErrClosed
)

var errNilFunc = messages.NotRun(errors.New("pyhost: the function is nil"))

// Error is a Python exception. It holds no Python objects, and any goroutine
// may read it.
//
// A Go function or a hook may return one, to raise its Type with its Message, if
// that class is built in or already imported.
type Error struct {
	// Type is the class, with its module unless that is builtins or __main__.
	Type    string
	Message string
	// Traceback is what Python would print, the whole chain included. It is
	// empty in Cause and Context.
	Traceback string
	// Frames is the exception's stack, innermost last.
	Frames []Frame
	// ExitCode is the status with which Python would exit: the code of a
	// SystemExit, and otherwise 1.
	ExitCode int
	// Cause and Context are __cause__ and __context__, or nil.
	Cause, Context *Error

	origin error
}

// Frame is one call in a Python stack. It is a plain value.
type Frame struct {
	File string
	// Line is 0 for an instruction that has none.
	Line int
	// Function is the qualified name.
	Function string
}

// Error returns the type and the message.
func (e *Error) Error() string {
	if e.Message == "" {
		return e.Type
	}
	return e.Type + ": " + e.Message
}

// Unwrap returns the Go error that the exception was raised for, or else the Cause.
func (e *Error) Unwrap() error {
	if e.origin != nil || e.Cause == nil {
		return e.origin
	}
	return e.Cause
}

// As is for pyhost itself: it is how a Go function that returns e raises it again.
func (e *Error) As(target any) bool {
	chosen, ok := target.(**engine.Exception)
	if ok {
		*chosen = &engine.Exception{Class: e.Type, Message: e.Message, Err: e}
	}
	return ok
}

// PlacementError means that an extension module refuses the interpreter that
// imports it. A refusal is known by the words that CPython, numpy, Cython or PyO3
// give it; any other stays a plain ImportError. Any goroutine may read it.
type PlacementError struct {
	// Module is the top-level package that has the extension: "numpy", also for
	// an import of pandas. It is empty if neither the exception nor its stack tells.
	Module string
	// Placement is where the module loads.
	Placement Placement
	// Err is the exception.
	Err *Error

	// taken says that this process has loaded the module for another interpreter.
	taken bool
}

// Error names the module and the remedy.
func (e *PlacementError) Error() string {
	module := cmp.Or(e.Module, "an extension module")
	if e.taken {
		return "pyhost: " + module + " loads only once in a process; give each interpreter its own with Placement: pyhost.Process"
	}
	return "pyhost: " + module + " does not load in a subinterpreter; use Placement: pyhost.Process, or pyhost.Main"
}

// Unwrap returns Err.
func (e *PlacementError) Unwrap() error { return e.Err }

// CrashError is how a child process ended by itself, or was killed. Every call
// that the child had, or is given later, fails with it. Any goroutine may read it.
//
//	type CrashError struct {
//		Signal   os.Signal // what ended the process, or nil if it exited
//		ExitCode int       // its status if it exited, or -1 if that is unknown
//		Reason   error     // why pyhost killed it, such as ErrStuck or ErrMemoryLimit, or nil
//		Stack    string    // the Python stacks of the last moment, if they could be had
//	}
//
// The error is a *CrashError, and unwraps to its Reason.
type CrashError = process.CrashError

// fromEngine returns an exception as an *Error, in a *PlacementError if a refusal led to it.
func fromEngine(err error) error {
	raised, ok := errors.AsType[*engine.Raised](err)
	if !ok {
		if thrown, ok := errors.AsType[messages.Thrown](err); ok {
			return &Error{Type: thrown.Class, ExitCode: 1}
		}
		return err
	}
	links, ok := exception.Decode(raised)
	if !ok {
		return err
	}
	chain := make([]Error, len(links))
	at := func(i int) *Error {
		if i == 0 {
			return nil
		}
		return &chain[i]
	}
	for i, l := range links {
		chain[i] = Error{
			Type: l.Type, Message: l.Message, Traceback: l.Traceback, Frames: framesOf(l.Frames),
			ExitCode: l.ExitCode, Cause: at(l.Cause), Context: at(l.Context), origin: l.Origin,
		}
	}
	if refusal := links.Refusal(); refusal != nil {
		return &PlacementError{Module: refusal.Package, Placement: Process, Err: &chain[0], taken: refusal.Taken}
	}
	return &chain[0]
}

func framesOf(stack []engine.Frame) (frames []Frame) {
	for _, f := range stack {
		frames = append(frames, Frame(f))
	}
	return frames
}
