package pyhost

import (
	"context"
	"fmt"

	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/internal/gomodule"
	"github.com/pyhost/pyhost/threadactor"
)

// Module is a Python module that is written in Go. Interpreters may share one,
// and so call its functions from many goroutines at once.
type Module struct {
	// Name is what Python imports. It may have dots.
	Name string
	Doc  string
	// Members are Go functions, and any other values that convert.
	//
	// A function may take a context.Context first, which is the calling
	// request's, and returns a value, an error, both or neither. It runs without
	// the GIL, so it may block, and it may call back in.
	Members map[string]any
}

// Function is a Go function from [Func] or [Async]. Use it wherever a func would
// do. It is a plain value.
type Function struct{ f *gofunc.Func }

// Func returns fn with the fields of the struct In as its parameters, which
// Python can then pass by name. A name is the field's `py` tag, or else its own
// in snake case; a field with omitempty or omitzero is optional. An Out of
// struct{} is None. It is called without reflection; so is a plain func of up to
// six bools, ints, int64s, float64s or strings. Any goroutine may call it.
func Func[In, Out any](fn func(context.Context, In) (Out, error)) Function {
	return Function{gofunc.Typed(fn)}
}

// Async returns a func or a Function as a coroutine function. Each await runs it
// on a goroutine, with a context that ends if the task is cancelled. Any
// goroutine may call it.
func Async(fn any) Function { return Function{funcOf(fn).Async()} }

// Pass wraps a func or an iterator that is an argument of a call by itself, and
// not part of one. Arguments stay on the caller's stack, so that numbers need no
// allocation, and a closure could otherwise be gone while Python still has it. Any
// goroutine may call it.
func Pass(v any) Marshaler { return passed{v} }

type passed struct{ v any }

func (p passed) MarshalPython() (any, error) { return p.v, nil }

func funcOf(fn any) *gofunc.Func {
	if f, ok := fn.(Function); ok && f.f != nil {
		return f.f
	}
	return gofunc.Of(fn)
}

// MarshalPython implements [Marshaler].
func (f Function) MarshalPython() (any, error) { return funcOf(f), nil }

// Caller returns, for the context of a Go function that Python has called, the
// interpreter that called it. For any other it returns nil. Any goroutine may call it.
func Caller(ctx context.Context) (in *Interpreter) {
	if home := threadactor.HomeOf(ctx); home != nil {
		in, _ = home.Handle.Load().(*Interpreter)
	}
	return in
}

// Stubs returns .pyi files by their paths, for type checkers and editors: one
// for each module, and one for the module pyhost, which has Cancelled, GoError,
// Channel, ChannelClosed and Iterator. Any goroutine may call it.
func Stubs(modules ...Module) (files map[string]string, err error) {
	checked := make([]gomodule.Module, len(modules))
	for i, m := range modules {
		if checked[i], err = m.check(); err != nil {
			return nil, err
		}
	}
	return gomodule.Stubs(checked)
}

func (m Module) check() (gomodule.Module, error) {
	members := make(map[string]any, len(m.Members))
	for name, member := range m.Members {
		if f, ok := member.(Function); ok {
			member = funcOf(f)
		}
		members[name] = member
	}
	return gomodule.New(m.Name, m.Doc, members)
}

func (m Module) install(ctx context.Context, in *Interpreter) error {
	checked, err := m.check()
	if err != nil {
		return err
	}
	if _, err := Call[any](ctx, in, "pyhost:_glue.install", m.Name, m.Doc, checked.Members); err != nil {
		return fmt.Errorf("pyhost: module %s: %w", m.Name, err)
	}
	return nil
}
