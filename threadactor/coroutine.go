package threadactor

import (
	"context"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

// suspended is what a thread answers for a request that goes on without it.
type suspended struct {
	ctx  context.Context
	done chan error
}

func (*suspended) Error() string { return "the request goes on in an event loop" }

// suspend ends the running request on this thread, and starts its coroutine
// where no cancellation can interrupt that.
func (t *Thread) suspend(co engine.Coroutine) error {
	cause := t.cancelled(t.breaker.running)
	s := &suspended{t.Context(), make(chan error, 1)}
	_ = t.endRequest(nil) // it passes on no error
	if cause != nil {
		co.Discard()
		return messages.MayHaveRun(cause)
	}
	ctx, over := newTaskContext(s.ctx)
	ended := t.home.Member().await(s.ctx)
	err := co.Start(ctx, func(err error) {
		if over(); err != nil && s.ctx.Err() != nil {
			err = messages.MayHaveRun(messages.Over(s.ctx, context.Background()))
		}
		ended()
		s.done <- err
	})
	if err != nil {
		over()
		ended()
		return err
	}
	return s
}

// outcome waits if err says that the request goes on.
func outcome(err error) error {
	s, ok := err.(*suspended) //nolint:errorlint // it is never wrapped
	if !ok {
		return err
	}
	err, left := actors.Await(s.ctx, context.Background(), s.done)
	if left != nil {
		return messages.MayHaveRun(left)
	}
	return err
}
