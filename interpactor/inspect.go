package interpactor

import (
	"context"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/telemetry"
	"github.com/pyhost/pyhost/messages"
)

// Inspect returns what the interpreter actor knows.
func (c *Client) Inspect(ctx context.Context) (messages.Inspected, error) {
	req := messages.Inspect{Reply: make(chan messages.Inspected, 1)}
	c.Send(req)
	// Not Life: an aborted interpreter that is stuck is the one to look at.
	return actors.Await(ctx, c.present, req.Reply)
}

// Report has m, which may be nil, report for the interpreter until that ends.
func (c *Client) Report(m *telemetry.Meter) {
	c.home.Meter.Store(m)
	m.Observe(c.reading, c.outcome.Ended())
}

func (c *Client) reading() telemetry.Reading {
	r := telemetry.Reading{Queued: c.queue.Len(), Memory: -1}
	for lane := range messages.Lanes {
		if q := c.home.Queues[lane].Load(); q != nil && lane.Users() {
			r.PendingQueued += q.Gate.Inside()
		}
	}
	select {
	case <-c.open:
		if w, ok := c.home.Native.(engine.Weigher); ok {
			r.Memory = w.Memory()
		}
	default:
	}
	return r
}

func (in *interpreter) inspect() messages.Inspected {
	found := messages.Inspected{ID: -1, SharedGIL: in.gil == nil, Calls: in.client.queue.Len()}
	if in.home.Native != nil {
		found.ID = in.home.Native.ID()
	}
	found.Actor = in.home.Actor.PID.Id
	if m := in.home.Member(); m != nil {
		found.Pool = m.Team.Actor.PID.Id
	}
	for lane, q := range in.queues {
		if q != nil {
			found.Pending[lane] = q.Gate.Inside()
		}
	}
	if g := in.gil; g != nil {
		found.Paused = g.paused()
		if g.deck != nil {
			found.Waiters = append(found.Waiters, g.deck.Goroutine.Load())
		}
		for place := g.queue.Front(); place != nil; place = place.Next() {
			found.Waiters = append(found.Waiters, place.Value.(*messages.Waiter).Goroutine.Load())
		}
	}
	return found
}
