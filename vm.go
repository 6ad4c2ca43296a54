package pyhost

import (
	"context"
	"errors"
	"fmt"

	"github.com/pyhost/pyhost/engine"
)

// VM is the part of a bare thread's state that an eval loop in Go keeps up to
// date. Snapshots, tracers and [Thread.Exception] read it. It belongs to its
// Thread's goroutine, and under CPython its methods return an error.
type VM struct{ th *Thread }

var errNotBare = fmt.Errorf("pyhost: CPython keeps its own frames and exceptions: %w", errors.ErrUnsupported)

// VM returns the thread's stacks. Those of a thread from Ensure start empty.
func (th *Thread) VM() VM { return VM{th} }

// PushFrame enters a call, with a TraceCall event. After an error it has not.
func (vm VM) PushFrame(f Frame) error {
	return vm.do(func(t *engine.BareThread) error { return t.PushFrame(engine.Frame(f)) })
}

// PopFrame leaves a call, with a TraceReturn event.
func (vm VM) PopFrame(result any) error {
	return vm.do(func(t *engine.BareThread) error { return t.PopFrame(result) })
}

// SetLine moves the innermost frame to a line, with a TraceLine event.
func (vm VM) SetLine(line int) error {
	return vm.do(func(t *engine.BareThread) error { return t.SetLine(line) })
}

// Emit sends any event of the innermost frame to the functions that receive its kind.
func (vm VM) Emit(kind TraceKind, arg any) error {
	return vm.do(func(t *engine.BareThread) error { return t.Emit(engine.TraceKind(kind), arg) })
}

// PushException adds an item to the stack of exceptions being handled. A nil
// one is an item with nothing in it, as a generator starts with.
func (vm VM) PushException(err error) error {
	return vm.do(func(t *engine.BareThread) error { return t.PushException(err) })
}

// PopException undoes PushException.
func (vm VM) PopException() error { return vm.do((*engine.BareThread).PopException) }

func (vm VM) do(fn func(*engine.BareThread) error) error {
	return vm.th.withVM(context.Background(), fn)
}

func (th *Thread) withVM(ctx context.Context, fn func(*engine.BareThread) error) error {
	return fromEngine(th.entry.WithNative(ctx, func(t engine.Thread) error {
		if bare := engine.AsBare(t); bare != nil {
			return fn(bare)
		}
		return errNotBare
	}))
}
