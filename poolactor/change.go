package poolactor

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// change runs fn as an accepted request, and as the only one of its kind.
func (c *Client) change(ctx context.Context, fn func() error) error {
	c.changers.Add(1)
	defer c.changers.Add(-1)
	if err := c.gate.Enter(ctx); err != nil {
		return err
	}
	defer c.gate.Leave()
	return threadactor.Blocking(ctx, func() error {
		if err := actors.Offer(ctx, c.gate.Life, c.changing, struct{}{}); err != nil {
			return messages.NotRun(err)
		}
		defer func() { <-c.changing }()
		return fn()
	})
}

// ask sends a request that changes something. It does not leave without the
// answer, which comes at once.
func ask[T any](c *Client, req any, reply chan T) (T, error) {
	c.team.Actor.Send(req)
	return actors.Await(context.Background(), c.present, reply)
}

// Reload starts a full set of members by recipe, and only if all have started
// lets them take over.
func (c *Client) Reload(ctx context.Context, recipe *messages.Recipe) error {
	return c.change(ctx, func() error {
		req := messages.Reload{Recipe: recipe, Clients: make([]any, c.view.Load().Size+c.spares), Reply: make(chan error, 1)}
		err := c.startAll(ctx, recipe, req.Clients)
		if err == nil {
			err = cmp.Or(ask(c, req, req.Reply))
		}
		if err != nil {
			for _, client := range req.Clients {
				if client != nil {
					_ = recipe.Close(ctx, client) // the cause is the first error
				}
			}
		}
		return err
	})
}

// startAll lets the starts in progress finish after a failure: one that is
// cancelled would still be closing when it returns.
func (c *Client) startAll(ctx context.Context, recipe *messages.Recipe, clients []any) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.gate.Life, func() { cancel(context.Cause(c.gate.Life)) })()
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range clients {
		group.Go(func() (err error) {
			if err = context.Cause(failed); err == nil {
				clients[i], err = recipe.Start(ctx)
			}
			return err
		})
	}
	return group.Wait()
}

// Resize returns once every slot has had a member, or one has failed to start.
func (c *Client) Resize(ctx context.Context, size int) error {
	return c.change(ctx, func() error {
		req := messages.ResizePool{Size: size, Reply: make(chan struct{})}
		if _, err := ask(c, req, req.Reply); err != nil {
			return err
		}
		// Members may be recycled so fast that all are never there at once.
		filled := make([]bool, size)
		for {
			v := c.view.Load()
			for i, m := range v.slots {
				filled[i] = filled[i] || m != nil
			}
			if !slices.Contains(filled, false) {
				return nil
			}
			err := v.trouble
			if err == nil {
				err = c.await(ctx, v, nil)
			}
			if err != nil {
				return fmt.Errorf("pyhost: %d of the pool's %d interpreters serve: %w", v.Serving, size, err)
			}
		}
	})
}
