package poolactor

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"sync/atomic"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/internal/telemetry"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// Client is the callers' side of a pool. Any goroutine may use it.
type Client struct {
	threadactor.Calls

	system *actors.System
	team   threadactor.Team
	gate   *actors.Gate
	view   atomic.Pointer[view]
	seed   maphash.Seed

	spares, maxInFlight int
	// changing has room for one Reload or Resize.
	changing chan struct{}
	// changers counts those that are at the gate, where they must not take the place of calls.
	changers atomic.Int64

	outcome *actors.Outcome
	endErr  error
	// present ends when the actor is gone.
	present context.Context
	gone    context.CancelCauseFunc
}

func newClient(life context.Context, system *actors.System, cfg Config) *Client {
	c := &Client{
		system: system, gate: actors.NewGate(life), seed: maphash.MakeSeed(), outcome: actors.NewOutcome(),
		spares: cfg.Spares, maxInFlight: cmp.Or(cfg.MaxInFlight, math.MaxInt), changing: make(chan struct{}, 1),
	}
	c.team.Queue, c.team.MaxCalls = system.NewSharedQueue(), cmp.Or(int64(cfg.MaxCalls), math.MaxInt64)
	c.present, c.gone = context.WithCancelCause(context.Background())
	c.view.Store(&view{stale: make(chan struct{})})
	return c
}

// Route says which member a call is for. It is a plain value, whose zero means any.
type Route struct {
	key   uint64
	keyed bool
	only  int64
	// Patient calls are bounded by their sender, so MaxInFlight refuses none.
	Patient bool
}

// Key returns the route for a key.
func (c *Client) Key(key string) Route { return Route{key: maphash.String(c.seed, key), keyed: true} }

// Submit runs call on a member. Call.Done is to follow a success.
func (c *Client) Submit(ctx context.Context, route Route, call *threadactor.Call) error {
	if c.team.Outside(ctx) {
		return c.queue(ctx, route, call)
	}
	if m := c.team.Inside(ctx); m != nil {
		if route.keyed {
			m = cmp.Or(c.view.Load().pick(c.seed, route.key), m)
		}
		// ctx may have outlived its member, and then nothing there waits for this call.
		if entered, err := m.Visit(ctx, call); entered {
			return err
		}
	}
	return threadactor.Blocking(ctx, func() error { return c.queue(ctx, route, call) })
}

// SubmitTo is Submit for a call that needs the interpreter home, which has its handles.
func (c *Client) SubmitTo(ctx context.Context, home *threadactor.Home, route Route, call *threadactor.Call) error {
	m := home.Member()
	if m == nil || m.Team != &c.team {
		return c.Submit(ctx, route, call) // any member will say what is wrong
	}
	if c.team.Inside(ctx) == nil {
		if _, err := c.enter(ctx, route); err != nil {
			return err
		}
		defer c.gate.Leave()
	}
	return m.Submit(ctx, call)
}

func (c *Client) enter(ctx context.Context, route Route) (inside int, err error) {
	if inside, err = c.gate.EnterCounting(ctx); err == nil && inside > c.maxInFlight && !route.Patient && c.calls(inside) > c.maxInFlight {
		c.gate.Leave()
		err = messages.NotRun(fmt.Errorf("%w: the pool's MaxInFlight is %d", interpactor.ErrQueueFull, c.maxInFlight))
	}
	return inside, err
}

func (c *Client) calls(inside int) int { return max(inside-int(c.changers.Load()), 0) }

func (c *Client) queue(ctx context.Context, route Route, call *threadactor.Call) error {
	inside, err := c.enter(ctx, route)
	if err != nil {
		return err
	}
	defer c.gate.Leave()
	if route.keyed {
		return c.queueByKey(ctx, route, call)
	}
	return c.team.Submit(ctx, c.gate.Life, inside, call)
}

func (c *Client) queueByKey(ctx context.Context, route Route, call *threadactor.Call) error {
	for {
		v := c.view.Load()
		var open bool
		var unleased <-chan struct{}
		m, err := c.find(v, route)
		if err != nil {
			return err
		}
		if m != nil {
			open, unleased = m.Open()
		}
		if open {
			again, err := m.Offer(ctx, call)
			if err == messages.ErrRefused { //nolint:errorlint // it is never wrapped
				continue
			}
			if !again || v.closing {
				return err
			}
		}
		if err := c.await(ctx, v, unleased); err != nil {
			return messages.NotRun(err)
		}
	}
}

// await waits until there is a newer view than v, or until also is closed.
func (c *Client) await(ctx context.Context, v *view, also <-chan struct{}) error {
	if v.down != nil {
		return v.down
	}
	select {
	case <-v.stale:
	case <-also:
	case <-ctx.Done():
	case <-c.gate.Life.Done():
	}
	return messages.Over(ctx, c.gate.Life)
}

// Stats describes the pool.
func (c *Client) Stats() Stats {
	stats := c.view.Load().Stats
	stats.InFlight = c.calls(c.gate.Inside())
	stats.Queued = min(c.team.Queue.Len(), stats.InFlight)
	return stats
}

// Report has m, which may be nil, report for the pool until that ends.
func (c *Client) Report(m *telemetry.Meter) {
	c.Meter.Store(m)
	m.Observe(c.reading, c.outcome.Ended())
}

func (c *Client) reading() telemetry.Reading {
	s := c.Stats()
	return telemetry.Reading{Queued: s.Queued, Lost: s.Lost, Recycled: s.Recycled, Members: map[string]int{
		"serving": s.Serving, "spare": s.Spares, "starting": s.Starting, "retiring": s.Retiring, "abandoned": s.Abandoned,
	}}
}

// Width is how many calls the pool's threads can run at once.
func (c *Client) Width() int {
	v := c.view.Load()
	return v.Size * v.threads
}

// Within returns the context for goroutines that call the pool on the caller's behalf.
func (c *Client) Within(ctx context.Context) context.Context { return c.team.Within(ctx) }

// StartClose begins to close without waiting.
func (c *Client) StartClose() { c.team.Actor.Send(messages.Close{}) }

// Close waits for the accepted calls and leases, and then closes every member.
func (c *Client) Close(ctx context.Context) error {
	if threadactor.Inside(func(h *threadactor.Home) bool { m := h.Member(); return m != nil && m.Team == &c.team }) {
		return interpactor.ErrCloseFromInside
	}
	c.StartClose()
	return threadactor.Blocking(ctx, func() error {
		return c.outcome.Wait(ctx, func(cause error) { c.team.Actor.Send(messages.Abort{Cause: cause}) })
	})
}

// Ended answers Close. Only the runtime actor calls it, once the pool actor is gone.
func (c *Client) Ended() {
	c.gone(messages.ErrClosed)
	c.outcome.End(c.endErr)
}
