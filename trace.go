package pyhost

import (
	"context"

	"github.com/pyhost/pyhost/engine"
)

// TraceKind is a kind of [TraceEvent], with CPython's number. It is a plain value.
type TraceKind uint8

// A trace function receives the first four, and TraceOpcode on request. A profile
// function receives TraceCall, TraceReturn and those of C functions.
const (
	TraceCall       = TraceKind(engine.TraceCall)
	TraceException  = TraceKind(engine.TraceException)
	TraceLine       = TraceKind(engine.TraceLine)
	TraceReturn     = TraceKind(engine.TraceReturn)
	TraceCCall      = TraceKind(engine.TraceCCall)
	TraceCException = TraceKind(engine.TraceCException)
	TraceCReturn    = TraceKind(engine.TraceCReturn)
	TraceOpcode     = TraceKind(engine.TraceOpcode)
)

var traceKindNames = [...]string{"call", "exception", "line", "return", "c_call", "c_exception", "c_return", "opcode"}

// String returns the name that Python gives the event.
func (k TraceKind) String() string { return nameOf(k, traceKindNames[:]) }

// TraceFunc runs on the traced thread, with the GIL held, and is not traced
// itself. An error or a panic uninstalls it from that thread, and is raised in
// the traced code. One that several threads have may run on many goroutines at once.
type TraceFunc func(e TraceEvent) error

// TraceEvent is a step of traced code. Any goroutine may read its fields. Its
// methods do nothing outside the TraceFunc.
type TraceEvent struct {
	Kind TraceKind
	Frame
	// Offset is the instruction's, as in frame.f_lasti.
	Offset int
	// Thread is lent to the TraceFunc. It is nil in a thread that is being deleted.
	Thread *Thread

	detail engine.TraceDetail
}

// Arg returns the value for TraceReturn, converted as for an [AuditEvent], an
// [*Error] for TraceException, and the name of a C function for its events.
func (e TraceEvent) Arg() (arg any) {
	e.attached(func() { arg = e.detail.Arg() })
	if raised, ok := arg.(*engine.Raised); ok {
		return fromEngine(raised)
	}
	return arg
}

// TraceOpcodes asks for TraceOpcode events in the event's frame.
func (e TraceEvent) TraceOpcodes() { e.attached(func() { e.detail.TraceOpcodes() }) }

func (e TraceEvent) attached(fn func()) {
	if e.Thread != nil {
		_ = e.Thread.entry.WithNative(context.Background(), func(engine.Thread) error { // it fails once the event is over
			fn()
			return nil
		})
	}
}

// SetTrace makes fn the thread's trace function, like sys.settrace. nil removes
// it. On a thread from Ensure it lasts until the outermost Release.
func (th *Thread) SetTrace(ctx context.Context, fn TraceFunc) error {
	return th.setTracer(ctx, engine.Trace, false, fn)
}

// SetProfile is SetTrace for the profile function.
func (th *Thread) SetProfile(ctx context.Context, fn TraceFunc) error {
	return th.setTracer(ctx, engine.Profile, false, fn)
}

// SetTrace makes fn the trace function of all the interpreter's threads, those
// that are running and those that pyhost or threading start later. nil removes it.
func (in *Interpreter) SetTrace(ctx context.Context, fn TraceFunc) error {
	return in.setTracer(ctx, engine.Trace, fn)
}

// SetProfile is SetTrace for the profile function.
func (in *Interpreter) SetProfile(ctx context.Context, fn TraceFunc) error {
	return in.setTracer(ctx, engine.Profile, fn)
}

func (in *Interpreter) setTracer(ctx context.Context, slot engine.TraceSlot, fn TraceFunc) error {
	return in.promptly(ctx, func(th *Thread) error { return th.setTracer(ctx, slot, true, fn) })
}

func (th *Thread) setTracer(ctx context.Context, slot engine.TraceSlot, all bool, fn TraceFunc) error {
	var tracer engine.Tracer
	if fn != nil {
		tracer = func(entry any, e engine.TraceEvent) error {
			return fn(TraceEvent{TraceKind(e.Kind), Frame(e.Frame), e.Offset, lent(entry), e.Detail})
		}
	}
	return fromEngine(th.entry.WithNative(ctx, func(t engine.Thread) error { return t.SetTracer(slot, all, tracer) }))
}
