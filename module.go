package pyhost

import (
	"context"
	"fmt"
	"reflect"
	"regexp"

	"github.com/pyhost/pyhost/internal/gofunc"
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

// Function is a Go function with more than Go's own type can say. Pass it
// wherever a func would do. It is a plain value.
type Function struct{ f *gofunc.Func }

// Func returns fn with the fields of the struct In as its parameters, which
// Python can then pass by name. A name is the field's `py` tag, or else its own
// in snake case; a field with omitempty or omitzero is optional. An Out of
// struct{} is None. It is faster than a plain func. Any goroutine may call it.
func Func[In, Out any](fn func(context.Context, In) (Out, error)) Function {
	return Function{gofunc.Typed(fn)}
}

// Async returns a func or a Function as a coroutine function. Each await runs it
// on a goroutine, with a context that ends if the task is cancelled. Any
// goroutine may call it.
func Async(fn any) Function { return Function{funcOf(fn).Async()} }

func funcOf(fn any) *gofunc.Func {
	if f, ok := fn.(Function); ok && f.f != nil {
		return f.f
	}
	return gofunc.Of(fn)
}

func (f Function) named(name string) *gofunc.Func {
	named := *f.f
	named.Name = name
	return &named
}

// MarshalPython implements [Marshaler].
func (f Function) MarshalPython() (any, error) { return funcOf(f), nil }

// Caller returns the interpreter that called the Go function that was given ctx,
// or nil. Any goroutine may call it.
func Caller(ctx context.Context) (in *Interpreter) {
	if home := threadactor.HomeOf(ctx); home != nil {
		in, _ = home.Handle.Load().(*Interpreter)
	}
	return in
}

var (
	identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	moduleName = regexp.MustCompile(`^[\pL_][\pL\pN_]*(\.[\pL_][\pL\pN_]*)*$`)
)

// members has each function as a *gofunc.Func with its name in the module.
func (m Module) members() (map[string]any, error) {
	if !moduleName.MatchString(m.Name) || m.Name == "pyhost" {
		return nil, fmt.Errorf("pyhost: %q cannot be the name of a module", m.Name)
	}
	members := make(map[string]any, len(m.Members))
	for name, member := range m.Members {
		if !identifier.MatchString(name) || keywords[name] {
			return nil, fmt.Errorf("pyhost: module %s: %q cannot be the name of a member", m.Name, name)
		}
		if _, wrapped := member.(Function); wrapped || gofunc.IsCallable(reflect.TypeOf(member)) {
			f := Function{funcOf(member)}.named(name)
			if f.Err != nil {
				return nil, fmt.Errorf("pyhost: %s.%s: %w", m.Name, name, f.Err)
			}
			member = f
		}
		members[name] = member
	}
	return members, nil
}

func (m Module) install(ctx context.Context, in *Interpreter) error {
	members, err := m.members()
	if err != nil {
		return err
	}
	if _, err := Call[any](ctx, in, "pyhost:_glue.install", m.Name, m.Doc, members); err != nil {
		return fmt.Errorf("pyhost: module %s: %w", m.Name, err)
	}
	return nil
}
