package threadactor

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/telemetry"
	"github.com/pyhost/pyhost/messages"
)

// maxKeptBuffer is the largest buffer that a reused Call keeps.
const maxKeptBuffer = 1 << 20

// Call is a call message with its reply slot and room for small values, kept
// together because they travel between cores together. One goroutine owns it
// at a time.
type Call struct {
	messages.Call
	reply actors.Slot
	small [32]byte
	// Meter is the target's, and nil if it has none.
	Meter *telemetry.Meter
	// pin is the member that stays open until Done.
	pin    *Member
	noWait bool
	_      [7]byte // makes it 256 bytes, so no two share a cache line
}

func newCall() *Call {
	c := new(Call)
	c.Slot, c.Data = &c.reply, c.small[:0]
	return c
}

func (c *Call) reset() {
	c.Text, c.Data, c.Cargo, c.Began = "", c.Data[:0], nil, 0
	if cap(c.Data) > maxKeptBuffer {
		c.Data = c.small[:0]
	}
}

// Calls keeps Calls for reuse. It is not global because their channels belong to
// the testing/synctest bubble that made them. Any goroutine may use it, and its
// zero value is ready.
type Calls struct {
	free sync.Pool
	// Meter is set once the interpreter or pool is the user's, if there is telemetry.
	Meter atomic.Pointer[telemetry.Meter]
}

// NewCall returns an empty Call.
func (cs *Calls) NewCall() *Call {
	c, _ := cs.free.Get().(*Call)
	return cs.issue(c)
}

// issue takes nil or a Call to reuse.
func (cs *Calls) issue(c *Call) *Call {
	if c == nil {
		c = newCall()
	}
	if m := cs.Meter.Load(); m != c.Meter {
		c.Meter = m
	}
	return c
}

// FreeCall takes back a Call that succeeded.
func (cs *Calls) FreeCall(c *Call) {
	c.reset()
	c.reply.Reset()
	c.Ctx, c.Func, c.Pooled = nil, nil, false
	cs.free.Put(c)
}

// Submit has one of the workers on queue run c, and returns when it has, or
// when ctx ends or the gate is aborted.
func (h *Home) Submit(ctx context.Context, gate *actors.Gate, queue *actors.Queue, c *Call) error {
	top := Current()
	if top == nil {
		return h.submit(ctx, gate, queue, c)
	}
	if e := top.find(h); e != nil && (e.thread.guest == nil || e.thread.callback != nil) {
		return e.Run(ctx, c) // a worker could be waiting for this very thread
	}
	return top.AllowThreads(ctx, func() error { return h.submit(ctx, gate, queue, c) })
}

func (h *Home) submit(ctx context.Context, gate *actors.Gate, queue *actors.Queue, c *Call) error {
	inside, err := gate.EnterCounting(ctx)
	// A closing interpreter still serves what its accepted calls depend on.
	if err != nil && (HomeOf(ctx) != h || messages.Over(ctx, gate.Life) != nil || !gate.EnterBeside()) {
		return err
	}
	defer gate.Leave()
	c.Ctx, c.Life = ctx, gate.Life
	return c.request(ctx, gate.Life, queue, inside)
}

func (c *Call) request(ctx, life context.Context, queue *actors.Queue, waiting int) error {
	if err := queue.Request(ctx, life, waiting, &c.Call, &c.reply); err != nil {
		if !c.reply.Running() {
			return err
		}
		if t, ok := c.Worker.(*Thread); ok {
			t.home.Actor.Send(messages.Left{Worker: t, Over: c.reply.Over})
			t.home.Member().overrun(c.reply.Over)
		}
		return err
	}
	return outcome(c.Err)
}

// began is for a call that has waited for t.
func (t *Thread) began(c *messages.Call) {
	if c.Began != 0 {
		t.home.Meter.Load().Record(c.Ctx, telemetry.QueueWait, c.Began)
	}
}

// execute runs c with the GIL held.
func (t *Thread) execute(ctx context.Context, c *messages.Call) error {
	// Under the GIL, so a ring that this misses finds the call running.
	if err := t.answerBell(ctx); err != nil {
		if c.Pooled && ctx.Err() == nil {
			return messages.ErrRefused // the member has died since it admitted the call
		}
		return messages.NotRun(err)
	}
	if c.Func != nil {
		return t.runFunc(ctx, c.Func)
	}
	return t.runRequest(ctx, &c.Request)
}

// runFunc lends the thread to fn.
func (t *Thread) runFunc(ctx context.Context, fn engine.Callback) (err error) {
	b := &t.breaker
	b.scopes = append(b.scopes, ctx)
	stop := context.AfterFunc(ctx, t.requestRing)
	e := lend(t)
	defer func() {
		e.revoke()
		stop()
		b.scopes[len(b.scopes)-1] = nil
		b.scopes = b.scopes[:len(b.scopes)-1]
		if r := recover(); r != nil {
			err = messages.Panicked(r)
		}
	}()
	return fn(e)
}
