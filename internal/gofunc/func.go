// Package gofunc makes Go functions, iterators and channels into values that
// Python can call and iterate. Any goroutine may use it.
package gofunc

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/petermattis/goid"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
)

// Func is a Go function as Python calls it. It is immutable.
type Func struct {
	Name   string
	Params *codec.Params
	// Result is nil if the function returns None.
	Result reflect.Type
	// Release, if set, is called once Python has no use for the Func, which is
	// then to be encoded only once. It must not wait.
	Release func()

	// ByThread makes ThreadOf work for it in every placement.
	ByThread bool
	// Forward, if set, makes the calls of a function that another process has.
	Forward func(ctx context.Context, args []byte) ([]byte, *codec.Cargo, error)

	async bool
	// Err is why the function cannot be called from Python.
	Err      error
	newFrame func() frame
	shortCut shortCut // nil if there is none
}

// shortCut is Func.call for a function of plain values, which it keeps on the stack.
type shortCut func(ctx context.Context, f *Func, args, out []byte) ([]byte, *codec.Cargo, error)

// answer appends what a shortCut's function has returned.
func answer[T any](f *Func, kind codec.QuickKind, out []byte, result T, err error) ([]byte, *codec.Cargo, error) {
	if err != nil {
		return nil, nil, err
	}
	if more := codec.AppendQuick(out, kind, &result); more != nil {
		return more, nil, nil
	}
	if f.Result == nil {
		return f.encode(out, reflect.Value{})
	}
	return f.encode(out, reflect.ValueOf(new(result)).Elem())
}

// OnThread is the context of a ByThread function that a thread of another process has called.
type OnThread struct {
	context.Context
	Thread int64
}

// ThreadOf tells apart the threads of one interpreter, given the context of a ByThread function.
func ThreadOf(ctx context.Context) int64 {
	if remote, ok := ctx.(OnThread); ok {
		return remote.Thread
	}
	return goid.Get()
}

// frame is one call.
type frame interface {
	// args is the struct to decode them into.
	args() reflect.Value
	invoke(ctx context.Context) (reflect.Value, error)
}

func nameOf(fn reflect.Value) string {
	name := strings.TrimSuffix(runtime.FuncForPC(fn.Pointer()).Name(), "-fm")
	return name[strings.LastIndexByte(name, '.')+1:]
}

var errNil = errors.New("the function is nil")

// Typed calls fn without reflection.
func Typed[In, Out any](fn func(context.Context, In) (Out, error)) *Func {
	if fn == nil {
		return &Func{Err: errNil}
	}
	f := &Func{Name: nameOf(reflect.ValueOf(fn)), newFrame: func() frame { return &typedFrame[In, Out]{fn: fn} }}
	if f.Params, f.Err = codec.NamedParams(reflect.TypeFor[In]()); f.Err != nil {
		return f
	}
	if layout, ok := f.Params.Layout(); ok {
		kind := codec.QuickKindOf(reflect.TypeFor[Out]())
		f.shortCut = func(ctx context.Context, f *Func, args, out []byte) ([]byte, *codec.Cargo, error) {
			var in In
			if !codec.ReadQuick(layout, args, &in) {
				return f.call(ctx, args, nil, out)
			}
			result, err := fn(ctx, in)
			return answer(f, kind, out, result, err)
		}
	}
	return f.returning(reflect.TypeFor[Out]())
}

type typedFrame[In, Out any] struct {
	fn  func(context.Context, In) (Out, error)
	in  In
	out Out
}

func (f *typedFrame[In, Out]) args() reflect.Value { return reflect.ValueOf(&f.in).Elem() }

func (f *typedFrame[In, Out]) invoke(ctx context.Context) (_ reflect.Value, err error) {
	f.out, err = f.fn(ctx, f.in)
	return reflect.ValueOf(&f.out).Elem(), err
}

func (f *Func) returning(t reflect.Type) *Func {
	if t != reflect.TypeFor[struct{}]() {
		f.Result, f.Err = t, errors.Join(f.Err, codec.CheckEncodable(t))
	}
	return f
}

// Of takes any function. It may start with a context, and return a value, an error or both.
func Of(fn any) *Func {
	v := reflect.ValueOf(fn)
	if v.Kind() != reflect.Func {
		return &Func{Err: fmt.Errorf("%T is not a function", fn)}
	}
	if v.IsNil() {
		return &Func{Err: errNil}
	}
	ins, outs := slices.Collect(v.Type().Ins()), slices.Collect(v.Type().Outs())
	r := &reflected{
		call:         v.Call,
		takesContext: len(ins) > 0 && ins[0] == reflect.TypeFor[context.Context](),
		fails:        len(outs) > 0 && outs[len(outs)-1] == reflect.TypeFor[error](),
	}
	if r.takesContext {
		ins = ins[1:]
	}
	if r.fails {
		outs = outs[:len(outs)-1]
	}
	if v.Type().IsVariadic() {
		r.call = v.CallSlice
	}
	f := &Func{Name: nameOf(v), newFrame: func() frame { return &reflectedFrame{reflected: r, in: reflect.New(r.params).Elem()} }}
	f.Params, r.params, f.Err = codec.PositionalParams(ins, v.Type().IsVariadic())
	switch len(outs) {
	case 0:
	case 1:
		f.returning(outs[0])
	default:
		return &Func{Err: fmt.Errorf("%T returns more than a value and an error", fn)}
	}
	f.shortCut = inRegisters(fn, r, ins, f.Result)
	return f
}

type reflected struct {
	call                func([]reflect.Value) []reflect.Value
	params              reflect.Type
	takesContext, fails bool
}

type reflectedFrame struct {
	*reflected
	in  reflect.Value
	ctx context.Context
	few [4]reflect.Value
}

func (f *reflectedFrame) args() reflect.Value { return f.in }

func (f *reflectedFrame) invoke(ctx context.Context) (result reflect.Value, err error) {
	in := f.few[:0]
	if f.ctx = ctx; f.takesContext {
		in = append(in, reflect.ValueOf(&f.ctx).Elem()) // of the interface type, which spares Call a check
	}
	for i := range f.in.NumField() {
		in = append(in, f.in.Field(i))
	}
	out := f.call(in)
	if f.fails {
		err, _ = reflect.TypeAssert[error](out[len(out)-1])
	}
	if len(out) > 0 {
		result = out[0]
	}
	return result, err
}

// Call decodes args, settles cargo, and appends the function's result to out, which may be args.
func (f *Func) Call(ctx context.Context, args []byte, cargo *codec.Cargo, out []byte) ([]byte, *codec.Cargo, error) {
	if f.Forward != nil {
		return f.Forward(ctx, args) // that process settles the cargo
	}
	if f.shortCut != nil && !f.async {
		return f.shortCut(ctx, f, args, out)
	}
	return f.call(ctx, args, cargo, out)
}

func (f *Func) call(ctx context.Context, args []byte, cargo *codec.Cargo, out []byte) ([]byte, *codec.Cargo, error) {
	call := f.newFrame()
	err := f.decode(args, cargo, call)
	if err != nil {
		return nil, nil, f.typeError(err)
	}
	var result reflect.Value
	if f.async {
		result = reflect.ValueOf(newJob(ctx, f, call))
	} else if result, err = f.invoke(ctx, call); err != nil {
		return nil, nil, err
	}
	return f.encode(out, result)
}

func (f *Func) encode(out []byte, result reflect.Value) ([]byte, *codec.Cargo, error) {
	out, cargo, err := codec.AppendValue(out, result, "the result")
	if err != nil {
		return nil, nil, f.typeError(err)
	}
	return out, cargo, nil
}

func (f *Func) decode(args []byte, cargo *codec.Cargo, call frame) error {
	if cargo == nil {
		return f.Params.Decode(args, nil, call.args())
	}
	kept := false
	defer func() { cargo.Settle(kept) }() // a user's method may panic
	err := f.Params.Decode(args, cargo, call.args())
	kept = err == nil
	return err
}

func (f *Func) invoke(ctx context.Context, call frame) (reflect.Value, error) {
	result, err := call.invoke(ctx)
	if f.Result == nil {
		result = reflect.Value{}
	}
	return result, err
}

func (f *Func) typeError(err error) error {
	return &engine.Exception{Class: "TypeError", Message: f.Name + "(): " + strings.TrimPrefix(err.Error(), "pyhost: "), Err: err}
}

// offered has the Funcs that are on their way to Python, by token.
var (
	offered   sync.Map
	lastToken atomic.Uint64
)

// MarshalPython implements the codec's interface.
func (f *Func) MarshalPython() (any, error) {
	if f.Err != nil {
		return nil, f.Err
	}
	token := lastToken.Add(1)
	offered.Store(token, f)
	function := codec.Construct{Function: "pyhost:_function", Args: []any{token}, Release: func() {
		if f := Take(token); f != nil && f.Release != nil {
			f.Release()
		}
	}}
	if f.async {
		return codec.Construct{Function: "pyhost:_glue.awaitable", Args: []any{function}}, nil
	}
	return function, nil
}

// Take returns the Func for a token once, and otherwise nil. The taker calls its Release.
func Take(token uint64) *Func {
	found, _ := offered.LoadAndDelete(token)
	if found == nil && fromHost != nil && token < childTokens {
		return fromHost(token)
	}
	f, _ := found.(*Func)
	return f
}

const childTokens = 1 << 62

var fromHost func(token uint64) *Func

// BecomeChild comes before all else in a child process. It makes Take ask the
// host for its functions, and marks the child's bells with its number.
func BecomeChild(number uint64, take func(token uint64) *Func) {
	fromHost = take
	lastToken.Store(childTokens)
	lastBell.Store(number << bellBits)
}

// Describe returns what Python is to see of err, its text, and err itself. If its
// methods panic, as a nil pointer's are apt to, all that is of the panic.
func Describe(err error) (chosen engine.Exception, text string, _ error) {
	var failure error
	if Guard(&failure, func() { chosen, text = engine.ExceptionFor(err), err.Error() }); failure != nil {
		return Describe(failure)
	}
	return chosen, text, err
}
