package threadactor

import (
	"context"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/messages"
)

// Inside returns the member whose work the caller is part of, or nil: its
// goroutine is a thread of that member, or ctx came from a Go function that the
// member called. Such a caller must not wait for a worker, which may be waiting for it.
func (t *Team) Inside(ctx context.Context) *Member { return t.inside(ctx, Current()) }

func (t *Team) inside(ctx context.Context, top *Entry) *Member {
	for e := top; e != nil; e = e.outer {
		if m := e.thread.home.Member(); m != nil && m.Team == t {
			return m
		}
	}
	if home := HomeOf(ctx); home != nil {
		if m := home.Member(); m != nil && m.Team == t {
			return m
		}
	}
	return nil
}

// Outside reports whether the caller is neither Inside nor any interpreter's thread.
func (t *Team) Outside(ctx context.Context) bool {
	return Current() == nil && t.inside(ctx, nil) == nil
}

// Within returns a context that keeps other goroutines Inside, if the caller is.
func (t *Team) Within(ctx context.Context) context.Context {
	if m := t.Inside(ctx); m != nil {
		return context.WithValue(ctx, homeKey{}, m.Home)
	}
	return ctx
}

// Submit has whichever member is free run c, for a caller that holds no GIL.
// waiting counts the pool's callers. Done is to follow a success.
func (t *Team) Submit(ctx, life context.Context, waiting int, c *Call) error {
	c.Ctx, c.Pooled = ctx, true
	for {
		err := c.request(ctx, life, t.Queue, waiting)
		if c.takePin(); err == nil {
			return nil
		}
		c.Done()
		if !c.refused() {
			return err
		}
		c.reply.Reset()
	}
}

// Offer is Team.Submit for this member alone. If again is set, c has not run and
// may be offered to another.
func (m *Member) Offer(ctx context.Context, c *Call) (again bool, err error) {
	// A call that is left in the queue of a dead member cannot be used again.
	twin := m.Home.NewCall()
	twin.Request, twin.Func, twin.Began, twin.Pooled = c.Request, c.Func, c.Began, true
	err = m.Home.submit(ctx, m.gate, m.queue, twin)
	if twin.takePin(); err != nil {
		twin.Done()
		return twin.refused() || !twin.reply.Begun(), err
	}
	c.Data, c.pin = twin.Data, twin.pin
	twin.Data, twin.pin = twin.small[:0], nil
	m.Home.FreeCall(twin)
	return false, nil
}

// Submit runs c on the member whether or not it admits the pool's calls.
func (m *Member) Submit(ctx context.Context, c *Call) error {
	if m.addressed.Store(true); m.Team.Inside(ctx) == nil {
		return m.Home.Submit(ctx, m.gate, m.queue, c)
	}
	_, err := m.Visit(ctx, c)
	return err
}

// Visit runs c on the calling goroutine, which needs no worker. Unless entered is
// set, c has not been touched.
func (m *Member) Visit(ctx context.Context, c *Call) (entered bool, err error) {
	if e := m.Home.OwnEntry(); e != nil {
		return true, e.Run(ctx, c)
	}
	e, err := m.Home.Ensure(ctx, m.gate)
	if err != nil {
		return false, err
	}
	defer func() {
		if lost := e.release(ctx); lost != nil && err == nil {
			err = messages.MayHaveRun(lost)
		}
	}()
	return true, e.Run(ctx, c)
}

func (c *Call) refused() bool {
	return c.reply.Answered() && c.Err == messages.ErrRefused //nolint:errorlint // it is never wrapped
}

// Done lets go of the member that ran a pool's call, once any handles in the
// result have their own pins.
func (c *Call) Done() {
	if m := c.pin; m != nil {
		c.pin = nil
		m.Unpin()
	}
}

// takePin takes over the pin of a worker that began the call.
func (c *Call) takePin() {
	if c.reply.Begun() && c.Pinned {
		c.Pinned, c.pin = false, c.Worker.(*Thread).home.Member()
	}
}

// Shared implements actors.Sharer.
func (w *worker) Shared() (*actors.Queue, <-chan struct{}) {
	if w.joined == nil {
		return nil, nil
	}
	if open, later := w.joined.Open(); !open {
		return nil, later
	}
	return w.joined.Team.Queue, nil
}

// Defers implements actors.Sharer.
func (w *worker) Defers() bool { return w.joined.defers() }

// Ready implements actors.Sharer.
func (w *worker) Ready() bool { return w.held }

func (w *worker) join() {
	w.joined = w.home.Member()
	w.joined.enter()
}

func (w *worker) quit() {
	if m := w.joined; m != nil {
		w.joined = nil
		m.leave()
	}
}

// servePooled is for a call whose caller does not watch this interpreter's life.
func (w *worker) servePooled(c *messages.Call) {
	m, pins := w.home.Member(), c.Cargo != nil
	if pins {
		m.Pin()
		c.Pinned = true
	}
	if !c.Slot.Begin() {
		if pins {
			m.Unpin()
		}
		return
	}
	err := errUnwound
	defer func() {
		if w.pooled.CompareAndSwap(c, nil) {
			c.Err = err
			c.Slot.Finish()
		}
	}()
	w.pooled.Store(c) // first, so that either Evict finds it or admit finds the life over
	if !m.admit() {
		err = messages.ErrRefused
		return
	}
	w.life = w.home.Life
	w.began(c)
	err = w.execute(c.Ctx, c)
}

// Evict answers the pool's call that a worker is running, whose interpreter's
// life is over. Any goroutine may call it.
func (t *Thread) Evict(cause error) {
	if c := t.pooled.Swap(nil); c != nil {
		c.Err = messages.MayHaveRun(cause)
		c.Slot.Finish()
	}
}
