package pyhost

import (
	"context"
	"reflect"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// Target is where a call runs: an [*Interpreter], a [*Pool], a [*Lease], a
// [*PendingQueue] or a pool of package cluster, from any goroutine, or a
// [*Thread], from its own.
type Target interface {
	// Exec executes statements in __main__.
	Exec(ctx context.Context, source string) error

	newCall() (*threadactor.Call, error)
	run(ctx context.Context, c *threadactor.Call) error
	// freeCall is only for a call that succeeded: a worker may still have any other.
	freeCall(c *threadactor.Call)
}

// Call calls a Python function and returns its result as a T. The function is
// "name" in __main__, or "module:qualname", which imports the module. Any
// goroutine that may use target may call it.
//
// The arguments may end with Keywords. What can change in them is copied before Call
// waits, so the caller may reuse them whatever the outcome; a [Loan] is the
// exception. Times and durations are cut to Python's microseconds. If ctx
// ends, the call is cancelled and no other.
func Call[T any](ctx context.Context, target Target, function string, args ...any) (T, error) {
	c, cargo, err := prepareCall(ctx, target, function, args...)
	if err != nil {
		var zero T
		return zero, err
	}
	return result[T](ctx, target, c, cargo)
}

func prepareCall(ctx context.Context, target Target, function string, args ...any) (c *threadactor.Call, cargo *codec.Cargo, err error) {
	if c, err = target.newCall(); err != nil {
		return nil, nil, err
	}
	c.Op, c.Text = engine.Call, function
	if c.Data, cargo, err = codec.AppendCall(c.Data, args...); err != nil {
		return nil, nil, refuse(ctx, c, messages.NotRun(err))
	}
	return c, cargo, nil
}

// Eval evaluates an expression in __main__ and returns its value as a T. Any
// goroutine that may use target may call it.
func Eval[T any](ctx context.Context, target Target, expression string) (T, error) {
	return evaluate[T](ctx, target, engine.Eval, expression)
}

func exec(ctx context.Context, target Target, source string) error {
	_, err := evaluate[any](ctx, target, engine.Exec, source)
	return err
}

func evaluate[T any](ctx context.Context, target Target, op engine.Op, source string) (T, error) {
	c, err := target.newCall()
	if err != nil {
		var zero T
		return zero, err
	}
	c.Op, c.Text = op, source
	return result[T](ctx, target, c, nil)
}

// build has Python work out a value, which may be made of the codec's directives.
func build[T any](ctx context.Context, target Target, expression any) (zero T, err error) {
	c, cargo, err := prepareBuild(ctx, target, expression)
	if err != nil {
		return zero, err
	}
	return result[T](ctx, target, c, cargo)
}

func prepareBuild(ctx context.Context, target Target, expression any) (c *threadactor.Call, cargo *codec.Cargo, err error) {
	if c, err = target.newCall(); err != nil {
		return nil, nil, err
	}
	c.Op, c.Text = engine.Build, methodOf(expression)
	if c.Data, cargo, err = codec.AppendExpression(c.Data, expression); err != nil {
		return nil, nil, refuse(ctx, c, messages.NotRun(err))
	}
	return c, cargo, nil
}

func result[T any](ctx context.Context, target Target, c *threadactor.Call, cargo *codec.Cargo) (value T, err error) {
	if !codec.Scalar[T]() {
		cargo = cargo.WithShape(codec.Shape(reflect.TypeFor[T]()))
	}
	ctx, o := observe(ctx, c)
	if err = submit(ctx, target, c, cargo); err == nil {
		value, err = codec.TakeResult[T](&c.Data, cargo)
		target.freeCall(c)
	}
	o.end(err)
	return value, err
}

// submit leaves the result in c.Data, and cargo to be settled.
func submit(ctx context.Context, target Target, c *threadactor.Call, cargo *codec.Cargo) error {
	if cargo != nil {
		c.Cargo, cargo.Via = cargo, target
	}
	if err := target.run(ctx, c); err != nil {
		cargo.Abandon()
		return fromEngine(err)
	}
	return nil
}

// Do runs fn on one of target's threads with the GIL held, and returns its
// error. The Thread is lent to fn until it returns. A panic in fn becomes an
// error. Any goroutine that may use target may call it.
//
// If ctx ends, Do on an Interpreter returns at once, and fn learns of it from
// its next call or [Thread.Checkpoint].
func Do(ctx context.Context, target Target, fn func(th *Thread) error) error {
	if fn == nil {
		return errNilFunc
	}
	c, err := target.newCall()
	if err != nil {
		return err
	}
	c.Func = func(entry any) error { return fn(&Thread{entry.(*threadactor.Entry)}) }
	ctx, o := observe(ctx, c)
	if err = target.run(ctx, c); err == nil {
		target.freeCall(c)
	}
	o.end(err)
	return err
}
