package threadactor

import (
	"context"
	"sync/atomic"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

// suspended is what a thread answers for a request that goes on without it.
type suspended struct {
	ctx  context.Context
	done chan error
	over atomic.Bool
}

func (*suspended) Error() string { return "the request goes on in an event loop" }

// suspend ends the running request on this thread, and starts its coroutine
// where no cancellation can interrupt that.
func (t *Thread) suspend(co engine.Coroutine) error {
	cause := t.cancelled(t.breaker.running)
	ctx, cancel := t.mergeContexts()
	_ = t.endRequest(nil) // it passes on no error
	if cause != nil {
		cancel()
		co.Discard()
		return messages.MayHaveRun(cause)
	}
	s := &suspended{ctx: ctx, done: make(chan error, 1)}
	err := co.Start(ctx, func(err error) {
		if err != nil && ctx.Err() != nil {
			err = s.gaveUp()
		}
		s.over.Store(true)
		s.done <- err
		cancel()
	})
	if err != nil {
		cancel()
		return err
	}
	if m := t.home.Member(); m != nil {
		m.await(s)
	}
	return s
}

func (s *suspended) gaveUp() error {
	return messages.MayHaveRun(messages.Over(s.ctx, context.Background()))
}

// outcome waits if err says that the request goes on.
func outcome(err error) error {
	s, ok := err.(*suspended) //nolint:errorlint // it is never wrapped
	if !ok {
		return err
	}
	<-s.ctx.Done() // which follows the answer too
	select {
	case err := <-s.done:
		return err
	default:
		return s.gaveUp()
	}
}
