package process

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// cancelEvery is how often a Cancel is sent: it travels on the link, and may overtake its request.
const cancelEvery = 20 * time.Millisecond

// thread stands for one of the child's, at the other end of its lane.
type thread struct {
	// exiting is set while the child unwinds for runtime.Goexit. Users' Go code does not run meanwhile.
	exiting bool
	c       *Child
	number  uint64
	breaker engine.Breaker
	lane    func() (*wire.Lane, error)
	// opening is lane for those who cannot wait for a full link.
	opening func() <-chan struct{}
	opened  atomic.Pointer[wire.Lane]
	// inGo is set while the child is waiting for a callback, and so is not to blame.
	inGo atomic.Bool
}

func (t *thread) Interpreter() engine.Interpreter { return t.c }
func (t *thread) ID() uint64                      { return t.number }
func (t *thread) Attach()                         { t.c.lock <- struct{}{} }
func (t *thread) Detach()                         { <-t.c.lock }
func (*thread) Ring() bool                        { return true } // exchange watches the context itself
func (*thread) Relay()                            {}
func (*thread) Reset()                            {}

func (t *thread) Delete() {
	t.Discard()
	t.Detach()
}

func (t *thread) Discard() {
	if lane := t.opened.Load(); lane != nil {
		t.c.hangup(lane)
	}
	t.c.threads.Delete(t.number)
}

func (*thread) SetTracer(engine.TraceSlot, bool, engine.Tracer) error {
	return fmt.Errorf("pyhost: Go cannot trace a child process: %w", errors.ErrUnsupported)
}

func (t *thread) Frames() []engine.Frame {
	reply, _ := t.exchange(&wire.Frame{Kind: wire.Frames})
	frames, _ := wire.Unpack[[]engine.Frame](reply.Data) // there are none if it failed
	return frames
}

func (t *thread) Handled() error {
	_, err := t.exchange(&wire.Frame{Kind: wire.Handled})
	return err
}

func (t *thread) RunExitHooks() error {
	if t.c.life.Err() != nil {
		return nil // the interpreter has had that error
	}
	unflushed, err := t.runHelper("pyhost:_exit.run_exit_hooks")
	if err != nil {
		if t.c.life.Err() != nil || t.breaker.Context().Err() != nil {
			return nil // so it has here, or Close has
		}
		return err
	}
	return engine.FlushFailure(t.c.id, codec.DecodeText(unflushed))
}

func (t *thread) Tidy() { _, _ = t.runHelper("pyhost:_child.tidy") } // the next call would fail too

// runHelper calls one of package pylib's functions that takes no arguments.
func (t *thread) runHelper(function string) (result []byte, err error) {
	r := engine.Request{Op: engine.Call, Text: function}
	r.Data, _ = codec.AppendArgs(nil)
	err = t.Run(&r)
	return r.Data, err
}

func (t *thread) End() error { return t.c.end() }

func (t *thread) Run(r *engine.Request) error {
	cargo, _ := r.Cargo.(*codec.Cargo)
	if err := t.c.claim(cargo); err != nil {
		return messages.NotRun(err)
	}
	r.Data = cargo.Spell(r.Data)
	f := wire.Frame{Kind: wire.Run, Op: uint8(r.Op), ID: t.c.link.NewID(), Text: []byte(r.Text), Data: r.Data}
	if cargo != nil {
		f.Shape = cargo.Shape
		defer cargo.Unload(0) // the functions that the child has taken are no longer on offer
	}
	if t.breaker.InPass() {
		f.Flags = wire.Urgent
	}
	sent := &request{Request: r, c: t.c, id: f.ID, cargo: cargo, done: make(chan outcome, 1)}
	sent.ctx.Store(new(t.breaker.Context()))
	t.c.requests.Store(f.ID, sent)
	reply, err := t.exchange(&f)
	if err == nil && reply.Flags&wire.Suspended != 0 {
		return sent
	}
	if t.c.requests.Delete(f.ID); err == nil {
		sent.deliver(reply.Data)
	}
	return err
}

// exchange sends f and serves callbacks until the reply, whose Data reuses f's.
func (t *thread) exchange(f *wire.Frame) (reply wire.Frame, err error) {
	c, ctx := t.c, t.breaker.Context()
	t.Detach()
	defer t.Attach()
	defer t.inGo.Store(t.inGo.Swap(false))
	answered, id := make(chan struct{}), f.ID
	defer close(answered)
	defer context.AfterFunc(ctx, func() {
		if id != 0 {
			c.cancel(id, answered, t.inGo.Load)
		}
	})()

	lane, err := t.lane() // only now, since a full link holds it up until the child is killed
	if err != nil {
		return reply, messages.NotRun(err)
	}
	if dropped := c.Take(); dropped != nil {
		_ = lane.Send(&wire.Frame{Kind: wire.Drop, Data: wire.Pack(dropped)}) // the next would fail too
	}
	if err := lane.Send(f); errors.Is(err, codec.ErrConversion) {
		return reply, messages.NotRun(err)
	} else if err != nil {
		return reply, messages.NotRun(c.lost(err))
	}
	if reply, err = t.awaitReply(lane, id, f.Data); err != nil {
		return reply, err
	}
	return reply, unfinished(ctx, c.failure(&reply))
}

func (t *thread) awaitReply(lane *wire.Lane, id uint64, buf []byte) (reply wire.Frame, err error) {
	for ; ; buf = reply.Data {
		if err := lane.Receive(&reply, buf); err != nil {
			return wire.Frame{}, messages.MayHaveRun(t.c.lost(err))
		}
		if reply.Kind == wire.Reply && reply.ID != id {
			t.c.kill(errors.New("it answered another request"))
			return wire.Frame{}, messages.MayHaveRun(t.c.lost(nil))
		}
		if reply.Kind == wire.Reply {
			return reply, nil
		}
		t.serve(lane, &reply, func() {
			t.exiting = true
			_, _ = t.awaitReply(lane, id, nil) // the request ends with the goroutine
			t.exiting = false
			t.c.requests.Delete(id)
		})
	}
}

// unfinished gives a request that was cancelled the cause that the child does not know.
func unfinished(ctx context.Context, err error) error {
	_, raised := errors.AsType[*engine.Raised](err)
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case !raised && errors.Is(err, messages.ErrNotRun):
		return messages.NotRun(messages.Over(ctx, context.Background()))
	default:
		return messages.MayHaveRun(messages.Over(ctx, context.Background()))
	}
}

// lost returns why a lane has ended. A child that lives on without it is of no more use.
func (c *Child) lost(err error) error {
	defer time.AfterFunc(answerWithin, func() { c.kill(fmt.Errorf("a thread's link to the host broke: %w", err)) }).Stop()
	<-c.life.Done()
	return context.Cause(c.life)
}

// cancel interrupts a request, and kills the child if that does not end it.
func (c *Child) cancel(id uint64, answered <-chan struct{}, inGo func() bool) {
	waiting := func() bool {
		select {
		case <-answered:
		case <-c.life.Done():
		case <-time.After(cancelEvery):
			return true
		}
		return false
	}
	go func() { // a child that is stopped does not read, and that must not put off its end
		for again := true; again; again = waiting() {
			c.link.Send(&wire.Frame{Kind: wire.Cancel, ID: id})
		}
	}()
	for since := time.Now(); waiting(); {
		if inGo() {
			since = time.Now()
		} else if time.Since(since) >= c.opts.KillAfter {
			c.killStuck(fmt.Sprintf("a call went on for %v after its context had ended", c.opts.KillAfter))
			return
		}
	}
}
