package pyhost

import (
	"context"
	"errors"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/telemetry"
	"github.com/pyhost/pyhost/threadactor"
)

// observed is one call as telemetry sees it. Without a meter it does nothing.
type observed struct {
	meter *telemetry.Meter
	call  *telemetry.Call
}

// observe returns the context for c to run with.
func observe(ctx context.Context, c *threadactor.Call) (context.Context, observed) {
	o := observed{meter: c.Meter}
	if o.meter != nil && o.meter.CountCall() {
		o.call = o.meter.Begin(ctx, spanName(c))
		ctx, c.Began = o.call.Context, o.call.Began
	}
	return ctx, o
}

func (o observed) end(err error) {
	if err != nil && o.meter != nil {
		o.meter.End(o.call, failureOf(err))
	} else if o.call != nil {
		o.meter.End(o.call, nil)
	}
}

// refuse counts a call whose arguments are of no use.
func refuse(ctx context.Context, c *threadactor.Call, err error) error {
	_, o := observe(ctx, c)
	o.end(err)
	return err
}

// spanName is never source or data, which could be secret, and would be too many.
func spanName(c *threadactor.Call) string {
	switch {
	case c.Func != nil:
		return "pyhost.Do"
	case c.Op == engine.Eval:
		return "pyhost.Eval"
	case c.Op == engine.Exec:
		return "pyhost.Exec"
	case c.Text == "":
		return "pyhost.Object"
	}
	return c.Text
}

// methodOf returns the name of the method that expression calls, if it does.
func methodOf(expression any) string {
	call, _ := expression.(codec.Construct)
	method, _ := call.Callee.(codec.Attribute)
	return method.Name
}

// failureTypes are in the order in which they are tried.
var failureTypes = []struct {
	err  error
	name string
}{
	{context.DeadlineExceeded, "deadline_exceeded"}, {context.Canceled, "canceled"}, {ErrQueueFull, "queue_full"}, {ErrPoolDown, "pool_down"},
	{ErrConversion, "conversion"}, {ErrStuck, "stuck"}, {ErrClosed, "closed"}, {ErrFailed, "failed"},
}

func failureOf(err error) *telemetry.Failure {
	err = fromEngine(unseal(err)) // a node leaves that to its client
	if raised, ok := errors.AsType[*Error](err); ok {
		return &telemetry.Failure{Type: raised.Type, Message: raised.Message, Stack: raised.Traceback}
	}
	failure := &telemetry.Failure{Type: "_OTHER", Message: err.Error()}
	if _, ok := errors.AsType[*CrashError](err); ok {
		failure.Type = "crashed"
		return failure
	}
	for _, kind := range failureTypes {
		if errors.Is(err, kind.err) {
			failure.Type = kind.name
			break
		}
	}
	return failure
}
