package runtimeactor

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/petermattis/goid"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// Client is the callers' side of a runtime. Any goroutine may use it.
type Client struct {
	System *actors.System
	// Main is the main interpreter, which Runtime.Ensure enters.
	Main *interpactor.Client

	actor actors.Ref
	// life ends when the runtime is aborted, and present when the actor is gone.
	life, present context.Context
	outcome       *actors.Outcome
	engine        engine.Engine

	// The actor publishes these for those who cannot wait for a reply.
	phase atomic.Pointer[phaseNode]
	hooks atomic.Pointer[messages.Hooks]
	// exiting is the goroutine that runs the exit hooks.
	exiting atomic.Int64
}

// Spawn returns an uninitialized runtime on eng. It is to be closed in any case.
func Spawn(eng engine.Engine, switchInterval time.Duration, log *slog.Logger) *Client {
	r := &runtime{engine: eng, interval: switchInterval, byID: map[string]*member{}, pools: map[string]pool{}, pauses: map[*messages.PauseToken]struct{}{}}
	c := &Client{System: actors.NewSystem(log), outcome: actors.NewOutcome(), engine: eng}
	c.phase.Store(&phaseNode{over: make(chan struct{})})
	c.hooks.Store(new(messages.Hooks))
	r.client, r.goAhead = c, make(chan struct{}, 1)
	c.life, r.endLife = context.WithCancelCause(context.Background())
	c.present, r.gone = context.WithCancelCause(context.Background())
	c.actor = c.System.SpawnRoot(r)
	return c
}

// Send posts a message to the runtime actor.
func (c *Client) Send(msg any) { c.actor.Send(msg) }

// Create returns an open interpreter.
func (c *Client) Create(ctx context.Context, req messages.Create) (*interpactor.Client, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	req.Reply = make(chan messages.Created, 1)
	c.Send(req)
	// Leaving now would orphan the interpreter, and the actor answers at once.
	created, err := actors.Await(context.WithoutCancel(ctx), c.life, req.Reply)
	if err != nil {
		return nil, err
	}
	if created.Err != nil {
		return nil, created.Err
	}
	in := created.Client.(*interpactor.Client)
	if err := threadactor.Blocking(ctx, func() error { return in.WaitOpen(ctx, c.life) }); err != nil {
		in.StartClose()
		return nil, err
	}
	return in, nil
}

// Publish makes List return handle until in is closed.
func (c *Client) Publish(in *interpactor.Client, handle any) {
	c.Send(messages.Publish{Interpreter: in.Home().Actor.PID, Handle: handle})
}

// List returns the published handles.
func (c *Client) List(ctx context.Context) ([]any, error) {
	req := messages.List{Reply: make(chan []any, 1)}
	c.Send(req)
	return actors.Await(ctx, c.life, req.Reply)
}

// AtExit registers a hook that runs once the engine is gone.
func (c *Client) AtExit(ctx context.Context, hook engine.Callback) error {
	req := messages.AtExit{Hook: hook, Reply: make(chan error, 1)}
	return c.ask(ctx, req, req.Reply)
}

// ask sends a request that changes something. It does not leave without the
// answer, which comes at once.
func (c *Client) ask(ctx context.Context, req any, reply chan error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.Send(req)
	refusal, err := actors.Await(context.Background(), c.life, reply)
	return cmp.Or(refusal, err)
}

// Pause stops every interpreter until resume is called.
func (c *Client) Pause(ctx context.Context) (resume func(), err error) {
	req := messages.PauseAll{Token: new(messages.PauseToken), Reply: make(chan []any, 1)}
	resume = actors.Once(func() { c.Send(messages.Resume{Token: req.Token}) })
	c.Send(req)
	members, err := actors.Await(ctx, c.life, req.Reply)
	if err == nil {
		clients := make([]*interpactor.Client, len(members))
		for i, m := range members {
			clients[i] = m.(*interpactor.Client)
		}
		err = interpactor.Stop(ctx, req.Token, clients...)
	}
	if err != nil {
		resume()
		return nil, err
	}
	return resume, nil
}

// Close drains and ends every interpreter, and then the runtime.
func (c *Client) Close(ctx context.Context) error {
	if c.exiting.Load() == goid.Get() || threadactor.Inside(func(h *threadactor.Home) bool { return h.System == c.System }) {
		return interpactor.ErrCloseFromInside
	}
	c.Send(messages.Close{})
	return threadactor.Blocking(ctx, func() error {
		err := c.outcome.Wait(ctx, func(cause error) { c.Send(messages.Abort{Cause: cause}) })
		select {
		case <-c.outcome.Ended():
			c.System.Wait()
		default:
		}
		return err
	})
}
