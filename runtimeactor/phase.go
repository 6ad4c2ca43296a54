package runtimeactor

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// phaseNode links the phases, so that a slow watcher misses none.
type phaseNode struct {
	phase messages.Phase
	over  chan struct{} // closed once next is set
	next  *phaseNode
}

// enter is for the runtime actor alone.
func (c *Client) enter(phase messages.Phase) {
	if last := c.phase.Load(); phase > last.phase {
		last.next = &phaseNode{phase: phase, over: make(chan struct{})}
		c.phase.Store(last.next)
		close(last.over)
	}
}

// Phase returns the current phase.
func (c *Client) Phase() messages.Phase { return c.phase.Load().phase }

// Phases yields the phase at the time of the call, and then each later one,
// until the last or until ctx ends.
func (c *Client) Phases(ctx context.Context) iter.Seq[messages.Phase] {
	first := c.phase.Load()
	return func(yield func(messages.Phase) bool) {
		for at := first; yield(at.phase) && at.phase != messages.Finalized; at = at.next {
			if _, err := actors.Await(ctx, context.Background(), at.over); err != nil {
				return
			}
		}
	}
}

// Advance initializes the runtime as far as phase. A failure closes the runtime.
func (c *Client) Advance(ctx context.Context, phase messages.Phase) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	phases := c.Phases(ctx)
	c.Send(messages.Advance{Phase: phase})
	return threadactor.Blocking(ctx, func() error {
		for at := range phases {
			if at >= messages.Finalizing {
				return cmp.Or(c.Close(ctx), messages.ErrClosed)
			}
			if at >= phase {
				return nil
			}
		}
		return ctx.Err()
	})
}

// boot is the main thread's way to the core.
func (r *runtime) boot(self actors.Ref, goAhead <-chan struct{}) threadactor.Create {
	return func(b engine.Breaker) (engine.Thread, error) {
		if _, ok := <-goAhead; !ok {
			return nil, nil
		}
		if err := r.engine.Preinitialize(host{r.client}); err != nil {
			return nil, err
		}
		self.Send(messages.Reached{Phase: messages.Preinitialized})
		if _, ok := <-goAhead; !ok {
			return nil, r.engine.Abandon()
		}
		return r.engine.Initialize(b)
	}
}

func (r *runtime) reached(ctx actor.Context, msg messages.Reached) {
	if msg.Err != nil {
		r.err = errors.Join(r.err, msg.Err)
		r.abort(msg.Err)
		return
	}
	r.client.enter(msg.Phase)
	r.proceed(ctx)
}

// proceed starts the main thread on its next step, if it is free and one is wanted.
func (r *runtime) proceed(ctx actor.Context) {
	at := r.client.Phase()
	if r.closing || at < r.begun || at >= r.wanted {
		return
	}
	switch r.begun = max(at+1, messages.Preinitialized); r.begun {
	case messages.Initialized:
		self := actors.Self(ctx)
		r.main.client.Send(messages.Finish{Report: func(err error) {
			self.Send(messages.Reached{Phase: messages.Initialized, Err: err})
		}})
	default:
		r.client.enter(messages.Preinitializing)
		r.goAhead <- struct{}{}
	}
}
