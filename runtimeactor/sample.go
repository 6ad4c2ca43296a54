package runtimeactor

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/alarm"
	"github.com/pyhost/pyhost/messages"
)

// Sample starts to sample the threads' stacks, until ctx or the runtime ends. wait
// is to be called once, and returns after the last call of emit.
func (c *Client) Sample(ctx context.Context, period time.Duration, emit func(engine.Sample)) (wait func() error, err error) {
	if c.present.Err() != nil {
		return nil, messages.ErrClosed
	}
	if c.Phase() < messages.CoreInitialized {
		return nil, messages.ErrNotInitialized
	}
	sampler, err := engine.NewSampler(c.engine, period, emit)
	if err != nil {
		return nil, err
	}
	sampler.Look(0)
	done := make(chan error, 1)
	go func(start time.Time) {
		c.keepLooking(ctx, sampler, start, period)
		done <- sampler.Close()
	}(time.Now())
	return func() error { return <-done }, nil
}

func (c *Client) keepLooking(ctx context.Context, sampler engine.Sampler, last time.Time, period time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.present, cancel)()
	sleep := alarm.New(ctx)
	for due, over := last, false; !over; {
		// Uneven steps cannot keep time with a program that has a rhythm.
		if due = due.Add(period/2 + rand.N(period)); due.Before(last) {
			due = last.Add(period)
		}
		if sleep(time.Until(due)); c.present.Err() != nil {
			return
		}
		over = ctx.Err() != nil // and then this look is the last
		now := time.Now()
		sampler.Look(now.Sub(last))
		last = now
	}
}
