package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
)

// maxBareDepth bounds each of a bare thread's stacks.
const maxBareDepth = 100_000

var (
	errStackEmpty = errors.New("pyhost: the thread's stack is empty")
	errStackFull  = fmt.Errorf("pyhost: the thread's stack is %d deep", maxBareDepth)
)

// BareThread is what an eval loop in Go keeps in its thread state. Its methods
// are for the attached thread.
type BareThread struct {
	in       *bareInterpreter
	id       uint64
	breaker  Breaker
	attached atomic.Bool

	frames   stack[bareFrame]
	handling stack[error]

	tracers [TraceSlots]ownTracer
	tracing bool
}

// ownTracer overrides the interpreter's tracer until that is set again.
type ownTracer struct {
	set  bool
	fn   Tracer
	over *Tracer
}

type bareFrame struct {
	Frame
	opcodes bool
}

// stack is a list of immutable nodes, so that Inspect can read it at any time.
type stack[T any] struct{ top atomic.Pointer[node[T]] }

type node[T any] struct {
	value T
	depth int
	outer *node[T]
}

func (s *stack[T]) push(value T) error {
	n := &node[T]{value: value, outer: s.top.Load()}
	if n.outer != nil {
		n.depth = n.outer.depth + 1
	}
	if n.depth >= maxBareDepth {
		return errStackFull
	}
	s.top.Store(n)
	return nil
}

func (s *stack[T]) pop() error {
	top := s.top.Load()
	if top == nil {
		return errStackEmpty
	}
	s.top.Store(top.outer)
	return nil
}

// change replaces the top value with an edited copy.
func (s *stack[T]) change(edit func(*T)) error {
	top := s.top.Load()
	if top == nil {
		return errStackEmpty
	}
	changed := *top
	edit(&changed.value)
	s.top.Store(&changed)
	return nil
}

// innermostFirst is an iter.Seq.
func (s *stack[T]) innermostFirst(yield func(T) bool) {
	for n := s.top.Load(); n != nil && yield(n.value); {
		n = n.outer
	}
}

// PushFrame enters a call. After an error the frame is not on the stack.
func (t *BareThread) PushFrame(f Frame) error {
	if err := t.frames.push(bareFrame{Frame: f}); err != nil {
		return err
	}
	err := t.Emit(TraceCall, nil)
	if err != nil {
		_ = t.frames.pop() // a tracer that popped it has done no harm
	}
	return err
}

// PopFrame leaves a call, whatever the tracers say.
func (t *BareThread) PopFrame(result any) error {
	err := t.Emit(TraceReturn, result)
	if empty := t.frames.pop(); empty != nil {
		return empty
	}
	return err
}

// SetLine moves the innermost frame to a line.
func (t *BareThread) SetLine(line int) error {
	if err := t.frames.change(func(f *bareFrame) { f.Line = line }); err != nil {
		return err
	}
	return t.Emit(TraceLine, nil)
}

// PushException adds an item to the handled-exception stack. It may be nil.
func (t *BareThread) PushException(err error) error { return t.handling.push(err) }

// PopException undoes PushException.
func (t *BareThread) PopException() error { return t.handling.pop() }

// Audit raises an audit event.
func (t *BareThread) Audit(event string, args ...any) error {
	return t.breaker.Lend(func(entry any) error {
		return t.in.engine.host.Audit(entry, t.in.id, event, func() []any { return args })
	})
}

// Emit sends an event of the innermost frame to the tracers that CPython would send it to.
func (t *BareThread) Emit(kind TraceKind, arg any) error {
	top := t.frames.top.Load()
	switch {
	case top == nil:
		return errStackEmpty
	case kind > TraceOpcode:
		return fmt.Errorf("pyhost: %d is no kind of trace event", kind)
	}
	receives := [TraceSlots]bool{
		Trace:   kind <= TraceReturn || (kind == TraceOpcode && top.value.opcodes),
		Profile: kind == TraceCall || (kind >= TraceReturn && kind <= TraceCReturn),
	}
	for slot := range TraceSlots {
		fn := t.tracer(slot)
		if fn == nil || !receives[slot] || t.tracing {
			continue
		}
		err := t.breaker.Lend(func(entry any) error {
			t.tracing = true
			defer func() { t.tracing = false }() // a worker outlives runtime.Goexit
			return fn(entry, TraceEvent{Kind: kind, Frame: top.value.Frame, Detail: bareDetail{t, arg}})
		})
		if err != nil {
			t.tracers[slot] = ownTracer{set: true, over: t.in.tracers[slot]}
			return err
		}
	}
	return nil
}

func (t *BareThread) tracer(slot TraceSlot) Tracer {
	switch own, shared := t.tracers[slot], t.in.tracers[slot]; {
	case own.set && own.over == shared:
		return own.fn
	case shared != nil:
		return *shared
	default:
		return nil
	}
}

type bareDetail struct {
	thread *BareThread
	arg    any
}

func (d bareDetail) Arg() any { return d.arg }
func (d bareDetail) TraceOpcodes() {
	_ = d.thread.frames.change(func(f *bareFrame) { f.opcodes = true }) // without a frame there is nothing to trace
}

func (t bareThread) SetTracer(slot TraceSlot, all bool, fn Tracer) error {
	if err := t.Audit([...]string{Trace: "sys.settrace", Profile: "sys.setprofile"}[slot]); err != nil {
		return err
	}
	if all {
		t.in.tracers[slot] = &fn
	} else {
		t.tracers[slot] = ownTracer{true, fn, t.in.tracers[slot]}
	}
	return nil
}

func (t bareThread) Reset() {
	t.tracers = [TraceSlots]ownTracer{}
	t.frames.top.Store(nil)
	t.handling.top.Store(nil)
}

func (t bareThread) Frames() []Frame { return t.inspect().Frames }

func (t bareThread) Handled() error {
	for err := range t.handling.innermostFirst {
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *BareThread) inspect() ThreadState {
	state := ThreadState{Breaker: t.breaker, ID: t.id, HoldsGIL: t.attached.Load()}
	for f := range t.frames.innermostFirst {
		state.Frames = append(state.Frames, f.Frame)
	}
	for err := range t.handling.innermostFirst {
		if named, ok := errors.AsType[*Exception](err); ok {
			state.Handling = append(state.Handling, named.Class)
		} else if err != nil {
			state.Handling = append(state.Handling, fmt.Sprintf("%T", err))
		}
	}
	slices.Reverse(state.Frames)
	slices.Reverse(state.Handling)
	return state
}
