package pyhost

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/bridge"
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
// is never closed. On a [Pool] or a [Lease] the name is looked up at each call
// instead, so the function outlasts recycling and follows a reload. On a cluster's
// pool that is so too, and Bind checks only the types.
func Bind[F any](ctx context.Context, target Target, function string) (F, error) {
	var zero F
	t := reflect.TypeFor[F]()
	if err := checkBindable(t); err != nil {
		return zero, messages.NotRun(fmt.Errorf("pyhost: cannot bind %s as %s: %w", function, t, err))
	}
	if err := codec.CheckFunction(function); err != nil {
		return zero, messages.NotRun(fmt.Errorf("pyhost: %w", err))
	}
	b := &binding{target: target, function: function, variadic: t.IsVariadic()}
	if bridge.RunnerOf(target) == nil {
		callee, err := build[*Object](ctx, target, codec.Global(function))
		if err == nil {
			err = checkArity(ctx, target, callee, t)
		}
		if err != nil {
			_ = callee.Close()
			return zero, fmt.Errorf("pyhost: cannot bind %s as %s: %w", function, t, err)
		}
		if _, ok := target.(transient); ok {
			_ = callee.Close()
		} else {
			b.callee, b.target = callee.ref, nil
		}
	}
	if t.NumOut() == 2 {
		b.result, b.shape = t.Out(0), codec.Shape(t.Out(0))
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
	// Either callee is set, or target and function.
	callee   *reference
	target   Target
	function string

	variadic bool
	result   reflect.Type // nil if there is only the error
	shape    []byte
}

var noError = reflect.Zero(reflect.TypeFor[error]())

func (b *binding) call(in []reflect.Value) []reflect.Value {
	ctx, _ := reflect.TypeAssert[context.Context](in[0])
	args := in[1:]
	if b.variadic {
		rest := args[len(args)-1]
		args = args[:len(args)-1]
		for i := range rest.Len() {
			args = append(args, rest.Index(i))
		}
	}
	out := []reflect.Value{{}, noError}
	if b.result != nil {
		out[0] = reflect.New(b.result).Elem()
	}
	if err := b.run(ctx, args, out[0]); err != nil {
		if out[1] = reflect.ValueOf(err); b.result != nil {
			out[0].SetZero()
		}
	}
	if b.result == nil {
		return out[1:]
	}
	return out
}

func (b *binding) run(ctx context.Context, args []reflect.Value, result reflect.Value) (err error) {
	defer runtime.KeepAlive(b.callee)
	target := b.target
	if b.callee != nil {
		target = b.callee.target()
	}
	c, err := target.newCall()
	if err != nil {
		return err
	}
	var cargo *codec.Cargo
	if c.Text = b.function; b.callee != nil {
		c.Op = engine.Build
		c.Data, cargo, err = codec.AppendInvocation(c.Data, b.callee.handle.ID, args)
	} else {
		c.Op = engine.Call
		c.Data, cargo, err = codec.AppendReflected(c.Data, args)
	}
	if err != nil {
		return refuse(ctx, c, messages.NotRun(err))
	}
	cargo = cargo.WithShape(b.shape)
	ctx, o := observe(ctx, c)
	defer func() { o.end(err) }()
	if err := submit(ctx, target, c, cargo); err != nil {
		return err
	}
	kept := false
	defer func() { cargo.Settle(kept) }()
	if result.IsValid() {
		err = codec.DecodeValue(c.Data, result, cargo, "result")
	}
	kept = err == nil
	target.freeCall(c)
	return err
}
