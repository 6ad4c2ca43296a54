package pyhost

import (
	"errors"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/cpython"
	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
)

// Errors to test for with [errors.Is], from any goroutine.
var (
	// ErrNotRun marks a request that certainly did not start, so it is safe to
	// repeat. The same error also matches its cause, such as the context's error.
	ErrNotRun = messages.ErrNotRun
	// ErrMayHaveRun marks a request that started and was given up. It may have
	// had any of its effects. The same error also matches its cause.
	ErrMayHaveRun = messages.ErrMayHaveRun

	// ErrNoPython means that Start could not find or load a usable CPython.
	ErrNoPython = pyfind.ErrNotFound
	// ErrRuntimeLive means that the process already has a CPython runtime.
	ErrRuntimeLive = cpython.ErrRuntimeLive
	// ErrClosed means that the interpreter or its runtime is closing or closed.
	ErrClosed = messages.ErrClosed
	// ErrNotInitialized means that [Runtime.Advance] has yet to reach the phase that is needed.
	ErrNotInitialized = messages.ErrNotInitialized
	// ErrStuck means that Close left threads behind, which it names.
	ErrStuck = messages.ErrStuck
	// ErrFailed means that a bug in pyhost has closed the interpreter or runtime.
	ErrFailed = messages.ErrFailed
	// ErrQueueFull means that a pending call, or a pool's call, was refused for lack of room.
	ErrQueueFull = interpactor.ErrQueueFull
	// ErrConversion means that an argument or a result does not fit its type.
	ErrConversion = codec.ErrConversion
	// ErrWrongGoroutine means that a Thread was used by another goroutine.
	ErrWrongGoroutine = messages.ErrWrongGoroutine
	// ErrReleased means that a Thread was used after its release.
	ErrReleased = messages.ErrReleased
)

// Error is a Python exception. It holds no Python objects, and any goroutine
// may read it.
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
	// importing is the module that an ImportError was raised for, if that is known.
	importing string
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

// As is how a Go function that returns e raises it again.
func (e *Error) As(target any) bool {
	chosen, ok := target.(**engine.Exception)
	if ok {
		*chosen = &engine.Exception{Class: e.Type, Message: e.Message, Err: e}
	}
	return ok
}

// nested is a Go function's error, except that it does not say ErrNotRun of the call that ran the function.
type nested struct{ error }

func (n nested) Is(target error) bool {
	return target != ErrNotRun && errors.Is(n.error, target) //nolint:errorlint // only the sentinel itself
}

func (n nested) As(target any) bool { return errors.As(n.error, target) }

// fromEngine decodes an exception as the engine's describe function encodes it.
func fromEngine(err error) error {
	raised, ok := errors.AsType[*engine.Raised](err)
	if !ok {
		if thrown, ok := errors.AsType[messages.Thrown](err); ok {
			return &Error{Type: thrown.Class, ExitCode: 1}
		}
		return err
	}
	described, err := codec.Decode[[][8]any](raised.Description)
	if err != nil {
		return err
	}
	chain := make([]Error, len(described))
	link := func(index any) *Error {
		if i := as[int64](index); i > 0 && i < int64(len(chain)) {
			return &chain[i]
		}
		return nil
	}
	for i, d := range described {
		chain[i] = Error{
			Type: as[string](d[0]), Message: as[string](d[1]), Traceback: as[string](d[2]),
			ExitCode: int(as[int64](d[4])), Cause: link(d[5]), Context: link(d[6]), importing: as[string](d[7]),
		}
		if i < len(raised.Origins) {
			if chain[i].origin = raised.Origins[i]; errors.Is(chain[i].origin, ErrNotRun) {
				chain[i].origin = nested{chain[i].origin}
			}
		}
		for _, frame := range as[[]any](d[3]) {
			f := as[[]any](frame)
			chain[i].Frames = append(chain[i].Frames, Frame{as[string](f[0]), int(as[int64](f[1])), as[string](f[2])})
		}
	}
	return explainRefusal(&chain[0])
}

// as forgives a wrong type: an exception's class can override its attributes.
func as[T any](v any) T {
	t, _ := v.(T)
	return t
}
