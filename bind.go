package pyhost

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/messages"
)

// Bind returns a Python function, named as for [Call], as a Go function of type
// F: func(context.Context, A, B, ...) (R, error), or the same without R. It may be
// variadic, and its last parameters may be Keywords. Any goroutine that may use
// target may call Bind, and any goroutine at all may call the result.
//
// Bind looks the name up once, so redefining it later has no effect. It checks
// that F's types can be converted and, where Python knows the signature, that the
// function takes that many arguments. The reference is held as by an [Object] that
// is never closed.
func Bind[F any](ctx context.Context, target Target, function string) (F, error) {
	var zero F
	t := reflect.TypeFor[F]()
	if err := checkBindable(t); err != nil {
		return zero, messages.NotRun(fmt.Errorf("pyhost: cannot bind %s as %s: %w", function, t, err))
	}
	if err := codec.CheckFunction(function); err != nil {
		return zero, messages.NotRun(fmt.Errorf("pyhost: %w", err))
	}
	callee, err := build[*Object](ctx, target, codec.Global(function))
	if err == nil {
		err = checkArity(ctx, target, callee, t)
	}
	if err != nil {
		_ = callee.Close()
		return zero, fmt.Errorf("pyhost: cannot bind %s as %s: %w", function, t, err)
	}
	b := binding{callee: callee, t: t}
	if t.NumOut() == 2 {
		b.shape = codec.Shape(t.Out(0))
	}
	return reflect.MakeFunc(t, b.call).Interface().(F), nil
}

func checkBindable(t reflect.Type) error {
	if t.Kind() != reflect.Func || t.NumIn() == 0 || t.In(0) != reflect.TypeFor[context.Context]() ||
		t.NumOut() == 0 || t.NumOut() > 2 || t.Out(t.NumOut()-1) != reflect.TypeFor[error]() {
		return errors.New("want a func that takes a context.Context first, and returns (R, error) or error")
	}
	for _, param := range slices.Collect(t.Ins())[1:] {
		if err := codec.CheckEncodable(param); err != nil {
			return err
		}
	}
	if t.NumOut() == 2 {
		return codec.CheckDecodable(t.Out(0))
	}
	return nil
}

// checkArity has Python bind a None for each parameter that is always passed.
func checkArity(ctx context.Context, target Target, callee *Object, t reflect.Type) error {
	// A wrapper may well supply some of the arguments of what it wraps.
	signature, err := Call[*Object](ctx, target, "inspect:signature", callee, Kw("follow_wrapped", false))
	if raised, ok := errors.AsType[*Error](err); ok && raised.Type == "ValueError" {
		return nil // many built-in functions have no signature
	} else if err != nil {
		return err
	}
	defer func() { _ = signature.Close() }()
	method, fixed := "bind", 0
	for i := 1; i < t.NumIn(); i++ {
		if t.In(i) == reflect.TypeFor[Keyword]() || (t.IsVariadic() && i == t.NumIn()-1) {
			method = "bind_partial"
		} else {
			fixed++
		}
	}
	_, err = build[Opaque](ctx, target, codec.Construct{Callee: codec.Attribute{Owner: signature, Name: method}, Args: make([]any, fixed)})
	return err
}

type binding struct {
	callee *Object
	t      reflect.Type
	shape  []byte
}

func (b binding) call(in []reflect.Value) []reflect.Value {
	ctx, _ := reflect.TypeAssert[context.Context](in[0])
	params := in[1:]
	if b.t.IsVariadic() {
		rest := params[len(params)-1]
		params = params[:len(params)-1]
		for _, item := range rest.Seq2() {
			params = append(params, item)
		}
	}
	args := make([]any, len(params))
	for i, param := range params {
		args[i] = param.Interface()
	}
	var out []reflect.Value
	if b.t.NumOut() == 2 {
		out = append(out, reflect.New(b.t.Out(0)).Elem())
	}
	err := b.run(ctx, args, out)
	if err != nil && out != nil {
		out[0].SetZero()
	}
	return append(out, reflect.ValueOf(&err).Elem())
}

// run stores the result in out's one value, if it has one.
func (b binding) run(ctx context.Context, args []any, out []reflect.Value) (err error) {
	target := targetOf(b.callee.ref.client)
	c, cargo, err := newBuild(target, codec.Construct{Callee: b.callee, Args: args})
	if err != nil {
		return err
	}
	cargo = cargo.WithShape(b.shape)
	if err := submit(ctx, target, c, cargo); err != nil {
		return err
	}
	kept := false
	defer func() { cargo.Settle(kept) }()
	if out != nil {
		err = codec.DecodeValue(c.Data, out[0], cargo, "result")
	}
	kept = err == nil
	target.freeCall(c)
	return err
}
