package threadactor

import (
	"context"

	"github.com/petermattis/goid"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/internal/telemetry"
	"github.com/pyhost/pyhost/messages"
)

// await waits until w is on deck. After an error w must not be used again.
func (g GIL) await(ctx, life context.Context, w *messages.Waiter) error {
	w.Goroutine.Store(goid.Get())
	g.Actor.Send(messages.Acquire{Waiter: w})
	_, err := actors.Await(ctx, life, w.Granted)
	if err != nil {
		g.Actor.Send(messages.Withdraw{Waiter: w})
	}
	return err
}

// wantGIL returns the time, if this turn at the GIL is to be timed.
func (h *Home) wantGIL() telemetry.Instant { return h.Meter.Load().GILWanted() }

// acquire takes the GIL, unless ctx ends or the thread's work is aborted first.
func (t *Thread) acquire(ctx context.Context) error {
	if t.unseen {
		t.native.Attach()
		t.held = true
		return nil
	}
	w := t.waiter
	if w == nil {
		w = messages.NewWaiter(false)
	}
	t.waiter = nil
	wanted := t.home.wantGIL()
	if err := t.home.GIL.await(ctx, t.life, w); err != nil {
		return err
	}
	t.waiter = w
	t.attach(wanted)
	return nil
}

// attach is for the thread on deck.
func (t *Thread) attach(wanted telemetry.Instant) {
	t.native.Attach()
	t.attached()
	if wanted != 0 {
		t.heldSince = t.home.Meter.Load().Record(context.Background(), telemetry.GILWait, wanted)
	}
}

func (t *Thread) attached() {
	t.held = true
	t.home.GIL.Actor.Send(messages.Acquired{})
}

func (t *Thread) release() {
	if t.held {
		t.native.Detach()
		t.detached()
	}
}

func (t *Thread) detached() {
	if t.held = false; !t.unseen {
		t.home.GIL.Actor.Send(messages.Release{})
		if since := t.heldSince; since != 0 {
			t.heldSince = 0
			t.home.Meter.Load().Record(context.Background(), telemetry.GILHold, since)
		}
	}
}

// yieldIfAsked honours a drop request by going to the back of the queue.
func (t *Thread) yieldIfAsked(ctx context.Context) error {
	if t.home.GIL.Bell.Load() < messages.Drop || !t.held || t.nested || t.unseen { // the engine's callbacks must not park
		return nil
	}
	t.release()
	return t.acquire(ctx)
}
