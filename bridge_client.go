package pyhost

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/bridge"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

func init() {
	bridge.NewTarget = func(r bridge.Runner) any { return remote{r} }
	bridge.Serve = func(pool any) bridge.Pool { return served{pool.(*Pool).client} }
}

var errCannotCross = messages.NotRun(fmt.Errorf(
	"pyhost: only copies go to and from a cluster node, so no Object, Loan, Channel or Go function: %w", errors.ErrUnsupported))

// remoteCalls are never given to a worker, so all clients can share them.
var remoteCalls threadactor.Calls

// remote is a pool on other machines as a Target.
type remote struct{ runner bridge.Runner }

func (r remote) Exec(ctx context.Context, source string) error { return exec(ctx, r, source) }
func (remote) newCall() (*threadactor.Call, error)             { return remoteCalls.NewCall(), nil }
func (remote) freeCall(c *threadactor.Call)                    { remoteCalls.FreeCall(c) }

func (r remote) run(ctx context.Context, c *threadactor.Call) error {
	if c.Func != nil || c.Cargo != nil || c.Op == engine.Build {
		return errCannotCross
	}
	return threadactor.Blocking(ctx, func() (err error) {
		c.Data, err = r.runner.Run(ctx, c.Request)
		return err
	})
}

// streamRemotely is Stream for a generator that stays on its node.
func streamRemotely[T any](ctx context.Context, runner bridge.Runner, function string, args []any, yield func(T, error) bool) {
	var zero T
	cursor, err := openRemotely(ctx, runner, function, args, codec.Shape(reflect.TypeFor[T]()))
	if err != nil {
		yield(zero, fromEngine(err))
		return
	}
	defer func() { _ = threadactor.Blocking(ctx, func() error { cursor.Close(ctx); return nil }) }()
	yieldSteps(yield, func() ([]T, error) {
		var step []byte
		if err := threadactor.Blocking(ctx, func() (err error) { step, err = cursor.Step(ctx); return err }); err != nil {
			return nil, fromEngine(begun(err))
		}
		return codec.Decode[[]T](step)
	})
}

// begun is for an error of a stream whose function has run, even if this step has not.
func begun(err error) error {
	if messages.IsNotRun(err) {
		return messages.MayHaveRun(messages.CauseOf(err))
	}
	return err
}

func openRemotely(ctx context.Context, runner bridge.Runner, function string, args []any, shape []byte) (cursor bridge.Cursor, err error) {
	c, cargo, err := prepareCall(ctx, remote{runner}, function, args...)
	if err != nil {
		return nil, err
	}
	if cargo != nil || shape != nil {
		cargo.Abandon()
		return nil, errCannotCross
	}
	err = threadactor.Blocking(ctx, func() error {
		cursor, err = runner.Open(ctx, c.Request)
		return err
	})
	return cursor, err
}
