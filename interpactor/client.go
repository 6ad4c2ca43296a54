package interpactor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// interruptEvery is how often an Interrupt is sent again: the bell may have
// been answered by a thread that runs no call.
const interruptEvery = 2 * time.Millisecond

// ErrCloseFromInside is the answer to a Close that would wait for its own caller.
var ErrCloseFromInside = errors.New("pyhost: Close called by a goroutine that it would wait for: one that still has a Thread, or is in a hook")

var errInterruptSelf = errors.New("pyhost: a pending call cannot wait to raise an exception in the code that it has interrupted")

// Client is the callers' side of an interpreter. Any goroutine may use it.
type Client struct {
	home    *threadactor.Home
	gate    *actors.Gate
	queue   *actors.Queue
	first   *threadactor.Thread
	open    chan struct{}
	outcome *actors.Outcome
	endErr  error
	// present ends when the actor is gone.
	present context.Context
	gone    context.CancelCauseFunc
	// queues is complete before the client is shared.
	queues []*Queue
	// endLease is nil unless the client came from Lease. It ends leased.
	endLease func()
	leased   context.Context
}

// Lease returns a client whose Close leaves the interpreter running, and then
// calls vacate.
func (c *Client) Lease(vacate func()) *Client {
	lease := &Client{home: c.home, gate: c.gate.Inner(), queue: c.queue, open: c.open, outcome: actors.NewOutcome(), present: c.present, first: c.first}
	var unlease context.CancelFunc
	lease.leased, unlease = context.WithCancel(context.Background())
	lease.endLease = actors.Once(func() {
		unlease()
		for _, q := range lease.queues {
			q.shut()
		}
		context.AfterFunc(lease.gate.Life, lease.awaitVacated)
		lease.gate.Shut(func() {
			lease.gate.Abort(messages.ErrClosed)
			lease.Send(messages.Resize{Threads: 1})
			vacate()
			lease.outcome.End(nil)
		})
	})
	return lease
}

// awaitVacated bounds the Close of an aborted lease, as the actor's timer does for an interpreter.
func (c *Client) awaitVacated() {
	select {
	case <-c.outcome.Ended():
	case <-time.After(actors.StuckAfter):
		c.outcome.Stall(fmt.Errorf("%w: in the main interpreter, a pending call is blocked outside Python code, or a Thread was not released", messages.ErrStuck))
	}
}

// Home returns what the interpreter's threads share.
func (c *Client) Home() *threadactor.Home { return c.home }

// FirstThread returns the id of the thread that made the interpreter, or 0 before it has.
func (c *Client) FirstThread() uint64 { return c.first.ID() }

// Send posts a message to the interpreter actor.
func (c *Client) Send(msg any) { c.home.Actor.Send(msg) }

// Ended answers Close, and returns the answer. Only the runtime actor calls it,
// once the interpreter actor is gone.
func (c *Client) Ended() error {
	c.gone(messages.ErrClosed)
	c.outcome.End(c.endErr)
	return c.endErr
}

// WaitOpen waits until the interpreter has started. life is the runtime's.
func (c *Client) WaitOpen(ctx, life context.Context) error {
	select {
	case <-c.open:
		return nil
	case <-c.outcome.Ended():
		if err := c.outcome.Wait(ctx, nil); err != nil {
			return err
		}
		return messages.ErrClosed
	case <-ctx.Done():
	case <-life.Done():
	}
	return messages.Over(ctx, life)
}

// Submit runs call on one of the interpreter's workers.
func (c *Client) Submit(ctx context.Context, call *threadactor.Call) error {
	return c.home.Submit(ctx, c.gate, c.queue, call)
}

// Enrol makes the interpreter a member of a pool, with an error if it is closing.
func (c *Client) Enrol(team *threadactor.Team) (*threadactor.Member, error) {
	return c.home.Enrol(team, c.gate, c.queue)
}

// AfterEnd calls fn on a goroutine of its own once the actor is gone.
func (c *Client) AfterEnd(fn func()) { context.AfterFunc(c.present, fn) }

// Ensure makes the calling goroutine a thread of the interpreter.
func (c *Client) Ensure(ctx context.Context) (*threadactor.Entry, error) {
	return c.home.Ensure(ctx, c.gate)
}

// Interrupt waits until class has been raised in the thread, or in any that is
// running a call if thread is 0.
func (c *Client) Interrupt(ctx context.Context, thread uint64, class string) error {
	if c.home.Interrupted(thread) {
		return messages.NotRun(errInterruptSelf)
	}
	req := &messages.Interrupt{Throw: engine.Throw{Class: class, Done: make(chan error, 1)}, Thread: thread}
	again := time.NewTicker(interruptEvery)
	defer again.Stop()
	for {
		if err := messages.Over(ctx, c.gate.Life); err != nil {
			if req.Taken.CompareAndSwap(false, true) {
				return messages.NotRun(err)
			}
			return messages.MayHaveRun(err)
		}
		c.Send(req)
		select {
		case err := <-req.Done:
			return err
		case <-again.C:
		case <-ctx.Done():
		case <-c.gate.Life.Done():
		}
	}
}

// WhileOpen calls fn, unless the interpreter is closing, and keeps it from ending meanwhile.
func (c *Client) WhileOpen(ctx context.Context, fn func() error) error {
	if err := c.gate.Enter(ctx); err != nil {
		return err
	}
	defer c.gate.Leave()
	return fn()
}

// AtExit registers a hook that runs after guest code's own.
func (c *Client) AtExit(ctx context.Context, hook engine.Callback) error {
	return c.WhileOpen(ctx, func() error {
		req := messages.AtExit{Hook: hook, Reply: make(chan error, 1)}
		c.Send(req)
		return <-req.Reply // at once: the actor never blocks, and the gate keeps it alive
	})
}

// StartClose begins to close without waiting.
func (c *Client) StartClose() {
	if c.endLease != nil {
		c.endLease()
		return
	}
	c.Send(messages.Close{Until: messages.Ended})
}

// Close waits for the accepted calls and then ends the interpreter, or the lease.
func (c *Client) Close(ctx context.Context) error {
	if threadactor.Inside(func(h *threadactor.Home) bool { return h == c.home }) {
		return ErrCloseFromInside
	}
	c.StartClose()
	return threadactor.Blocking(ctx, func() error { return c.outcome.Wait(ctx, c.abort) })
}

func (c *Client) abort(cause error) {
	if c.endLease == nil {
		c.Send(messages.Abort{Cause: cause})
		return
	}
	c.gate.Abort(cause)
	c.Send(messages.Ring{})
}
