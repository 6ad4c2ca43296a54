package process

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// receive handles what the child says on the link.
func (c *Child) receive(f *wire.Frame) {
	c.callbacks.Load()
	switch f.Kind {
	case wire.Done:
		c.finishTask(f)
	case wire.Built:
		c.built(f.ID)
	case wire.Release:
		c.release(f.Ref)
	case wire.Forget:
		c.origins.Delete(f.Ref)
	default:
		c.kill(fmt.Errorf("it sent a message of kind %d", f.Kind))
	}
}

// serveOwnThread serves a lane that the child has opened for its own threads' callbacks.
func (c *Child) serveOwnThread(_ uint64, fd int) {
	_ = syscall.SetNonblock(fd, true) // or it would only keep an OS thread while it is idle
	lane := c.keep(wire.NewLane(fd))
	go func() {
		defer c.hangup(lane)
		t := &thread{c: c, lane: func() (*wire.Lane, error) { return lane, nil }}
		t.breaker = c.first.breaker.Adopt(t)
		t.serveAll(lane)
	}()
}

func (t *thread) serveAll(lane *wire.Lane) {
	for f := new(wire.Frame); lane.Receive(f, nil) == nil; {
		t.serve(lane, f, func() { t.serveAll(lane) })
	}
}

// CanUnwind implements engine.Unwinder.
func (*thread) CanUnwind() bool { return true }

// serve answers a callback. If that ends the goroutine, the child gets an error, and carryOn runs first.
func (t *thread) serve(lane *wire.Lane, f *wire.Frame, carryOn func()) {
	var reply *wire.Frame
	t.inGo.Store(true)
	defer func() {
		exiting := reply == nil
		if exiting {
			reply = t.c.failed(engine.ErrExiting, 0)
		}
		_ = lane.Send(reply) // the next Receive would fail too
		if t.inGo.Store(false); exiting {
			carryOn()
		}
	}()
	reply = t.answer(f)
}

// answer runs a callback, without the lock, and returns its Reply.
func (t *thread) answer(f *wire.Frame) *wire.Frame {
	c, host := t.c, t.c.family.host
	defer c.callbacks.Add(1)
	if t.exiting {
		return c.failed(engine.ErrExiting, 0)
	}
	reply := &wire.Frame{Kind: wire.Reply}
	var err error
	switch f.Kind {
	case wire.Take:
		if fn := gofunc.Take(f.Ref); fn != nil {
			c.functions.Store(f.Ref, fn)
			reply.Ref, reply.Text, reply.Shape = f.Ref, []byte(fn.Name), fn.Params.Shape
		}
	case wire.Call:
		err = t.call(f, reply)
	case wire.Audit:
		err = t.lend(f, func(entry any) error {
			return host.Audit(entry, c.id, string(f.Text), func() []any {
				args, _ := codec.DecodeLenient(f.Data)
				list, _ := args.([]any)
				return list
			})
		})
	case wire.OpenCode:
		err = t.lend(f, func(any) (err error) {
			reply.Data, err = readCode(host.OpenCode(), string(f.Text))
			return err
		})
	default:
		err = fmt.Errorf("pyhost: the child process sent a callback of kind %d", f.Kind)
	}
	if err == nil {
		return reply
	}
	return c.failed(err, reply.Flags)
}

func (c *Child) failed(err error, flags wire.Flags) *wire.Frame {
	chosen, text, err := gofunc.Describe(err)
	failure := wire.Failure{Text: text, Class: chosen.Class, Message: chosen.Message, Origin: c.lastNumber.Add(1)}
	c.origins.Store(failure.Origin, err)
	failed := failure.Reply(0)
	failed.Flags |= flags
	return failed
}

func (t *thread) lend(f *wire.Frame, fn engine.Callback) error {
	t.Attach()
	defer t.Detach()
	return t.breaker.Lend(func(entry any) error {
		if f.Flags&wire.Sealed != 0 {
			entry = nil
		}
		return fn(entry)
	})
}

func readCode(hook engine.OpenCode, path string) ([]byte, error) {
	if hook == nil { // it is being set
		return nil, errors.ErrUnsupported
	}
	r, err := hook(path)
	if err != nil {
		return nil, err
	}
	if r == nil {
		return nil, engine.ErrNoReader
	}
	if closer, ok := r.(io.Closer); ok {
		defer func() { _ = closer.Close() }() // nothing was written
	}
	return io.ReadAll(io.LimitReader(r, codec.MaxSize))
}

func (t *thread) call(f, reply *wire.Frame) (err error) {
	c := t.c
	found, ok := c.functions.Load(f.Ref)
	if !ok {
		return messages.ErrClosed
	}
	fn := found.(*gofunc.Func)
	var idle context.Context
	if t.number == 0 {
		if idle = c.contextOf(f.ID); f.ID != 0 {
			c.tasksInGo.Add(1)
			defer c.tasksInGo.Add(-1)
		}
	}
	ctx, returned := t.breaker.BeginCall(idle), false
	defer func() {
		if r := recover(); r != nil {
			err, returned = messages.Panicked(r), true
		}
		t.breaker.EndCall(returned)
	}()
	if fn.ByThread { // they share lanes
		thread, _ := binary.Varint(f.Text)
		ctx = gofunc.OnThread{Context: ctx, Thread: thread}
	}
	var cargo *codec.Cargo
	reply.Data, cargo, err = fn.Call(ctx, f.Data, codec.Received(c, fn.Params.Shape, f.Data), nil)
	if err != nil && ctx.Err() != nil {
		reply.Flags = wire.Ended
	}
	if returned = true; err == nil && cargo != nil {
		if err = c.claim(cargo); err == nil {
			reply.Flags, reply.ID = wire.Laden, c.lastNumber.Add(1)
			if c.cargoes.Store(reply.ID, cargo); c.life.Err() != nil {
				c.built(reply.ID)
			}
		}
	}
	return err
}
