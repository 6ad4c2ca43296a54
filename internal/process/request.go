package process

import (
	"context"
	"sync/atomic"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// request is one that the child has been sent. If it goes on in the child's event
// loop, it is an engine.Coroutine.
type request struct {
	*engine.Request
	c     *Child
	id    uint64
	cargo *codec.Cargo
	// ctx is for the callbacks that come from other threads than its own.
	ctx atomic.Pointer[context.Context]
	// done has room for Done, which may overtake the reply that announces it.
	done chan outcome
}

type outcome struct {
	result []byte
	err    error
}

func (r *request) deliver(result []byte) {
	if r.Data = result; r.cargo != nil {
		r.cargo.Deliver(result)
	}
}

func (*request) Error() string { return "the result has yet to be awaited" }

// Discard cancels the task, which the child has already started.
func (r *request) Discard() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = r.Start(ended, func(error) {}) // it cannot fail
}

func (r *request) Start(ctx context.Context, done func(error)) error {
	c := r.c
	r.ctx.Store(&ctx)
	go func() {
		defer c.requests.Delete(r.id)
		answered := make(chan struct{})
		defer close(answered)
		stop := context.AfterFunc(ctx, func() { c.cancel(r.id, answered, func() bool { return c.tasksInGo.Load() > 0 }) })
		var out outcome
		select {
		case out = <-r.done:
		case <-c.life.Done():
			out.err = messages.MayHaveRun(context.Cause(c.life))
		}
		if stop(); out.err == nil {
			r.deliver(out.result)
		}
		done(out.err)
	}()
	return nil
}

// finishTask takes the child's last word on a task.
func (c *Child) finishTask(f *wire.Frame) {
	if r, ok := c.requests.Load(f.ID); ok {
		select {
		case r.(*request).done <- outcome{f.Data, c.failure(f)}:
		default:
		}
	}
}

// contextOf returns the context for a callback that names a request, or with 0 none.
func (c *Child) contextOf(id uint64) context.Context {
	if r, ok := c.requests.Load(id); ok {
		return *r.(*request).ctx.Load()
	}
	return c.stopping
}
