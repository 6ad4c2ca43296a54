package poolactor

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// Task is the work of Each for its i-th member. It runs on a goroutine of its own.
type Task func(ctx context.Context, i int, m *threadactor.Member) error

// Each runs what prepare returns on every serving member at once, and returns the
// first error. prepare gets their number. If step is not nil, the spares are
// included, and unless there is an error all future members take that step.
func (c *Client) Each(ctx context.Context, step *messages.PoolStep, prepare func(n int) Task) error {
	if c.team.Inside(ctx) == nil {
		if _, err := c.enter(ctx, Route{}); err != nil {
			return err
		}
		defer c.gate.Leave()
	}
	ctx = c.Within(ctx)
	return threadactor.Blocking(ctx, func() error {
		members, err := c.muster(ctx, step)
		if err != nil {
			return messages.NotRun(err)
		}
		run := prepare(len(members))
		var group errgroup.Group
		for i, member := range members {
			group.Go(func() error {
				m := member.(*threadactor.Member)
				defer m.Unpin()
				err := run(ctx, i, m)
				if err != nil && step != nil {
					c.team.Actor.Send(messages.Forget{Step: step})
				}
				return err
			})
		}
		if err = group.Wait(); len(members) > 1 && messages.IsNotRun(err) {
			return messages.MayHaveRun(messages.CauseOf(err)) // on the others
		}
		return err
	})
}

func (c *Client) muster(ctx context.Context, step *messages.PoolStep) ([]any, error) {
	for {
		v := c.view.Load()
		req := messages.Muster{Step: step, Reply: make(chan messages.Mustered, 1)}
		got, err := ask(c, req, req.Reply)
		if err != nil {
			return nil, err
		}
		if got.Err != nil || len(got.Members) > 0 {
			return got.Members, got.Err
		}
		if err := c.await(ctx, v, nil); err != nil {
			return nil, err
		}
	}
}
