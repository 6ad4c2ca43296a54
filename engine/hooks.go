package engine

import (
	"context"
	"errors"
	"io"
	"io/fs"
)

// Callback is Go code that runs on a thread. entry is the thread actor's entry
// for the calling goroutine, or nil if there is no thread to lend.
type Callback func(entry any) error

// EveryInterpreter stands for an interpreter's id where all are meant.
const EveryInterpreter int64 = -1

// Two names for Listen that no audit event has.
const (
	EveryEvent    = ""
	OpenCodeEvent = "\x00open_code"
)

// ErrNoReader is the answer to an OpenCode that gives none. Any goroutine may use it.
var ErrNoReader = errors.New("pyhost: the open_code hook returned neither a reader nor an error")

// Host receives the runtime's events. The engine calls it on the thread where
// they happen, with the GIL held.
type Host interface {
	// Audit runs the hooks for an event, inside a Callback. args converts its arguments.
	Audit(entry any, interpreter int64, event string, args func() []any) error
	// OpenCode returns the open_code hook, or nil.
	OpenCode() OpenCode
	// Seal runs a callback where no thread can be lent, because its interpreter
	// is starting, ending or unknown.
	Seal(fn Callback) error
}

// OpenCode opens a file of code, inside a Callback.
type OpenCode func(path string) (io.Reader, error)

// Exception is an error that chooses what guest code sees, as is one that
// errors.As turns into it. It is immutable.
type Exception struct {
	// Class is a built-in exception, or one with its module before it.
	Class, Message string
	Err            error
}

func (e *Exception) Error() string { return e.Err.Error() }
func (e *Exception) Unwrap() error { return e.Err }

// ExceptionFor returns what guest code is to see of err. The Class is empty for
// the engine's default. Any goroutine may call it.
func ExceptionFor(err error) Exception {
	if chosen, ok := errors.AsType[*Exception](err); ok {
		return *chosen
	}
	e := Exception{Message: err.Error(), Err: err}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		e.Class = "FileNotFoundError"
	case errors.Is(err, fs.ErrPermission):
		e.Class = "PermissionError"
	case errors.Is(err, context.DeadlineExceeded):
		e.Class = "TimeoutError"
	}
	return e
}

// TraceSlot is one of a thread's two tracers. It is a plain value.
type TraceSlot uint8

// The slots.
const (
	Trace TraceSlot = iota
	Profile
	TraceSlots
)

// TraceKind has CPython's numbers. It is a plain value.
type TraceKind uint8

// The kinds of trace event.
const (
	TraceCall TraceKind = iota
	TraceException
	TraceLine
	TraceReturn
	TraceCCall
	TraceCException
	TraceCReturn
	TraceOpcode
)

// Tracer receives trace events inside a Callback. An error uninstalls it from
// the thread.
type Tracer func(entry any, e TraceEvent) error

// TraceEvent is valid until its Tracer returns.
type TraceEvent struct {
	Kind   TraceKind
	Frame  Frame
	Offset int
	Detail TraceDetail
}

// TraceDetail is the part of an event that needs the attached thread.
type TraceDetail interface {
	// Arg returns a value, an error for an exception, or the name of a C function.
	Arg() any
	// TraceOpcodes asks for TraceOpcode events in the event's frame.
	TraceOpcodes()
}
