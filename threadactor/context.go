package threadactor

import (
	"context"
	"sync"
	"time"
)

type homeKey struct{}

// HomeOf returns the interpreter that gave a Go function ctx, or nil. Any
// goroutine may call it.
func HomeOf(ctx context.Context) *Home {
	home, _ := ctx.Value(homeKey{}).(*Home)
	return home
}

// Context implements engine.Breaker. It does not end merely because the request
// does: what a Go function returns, such as an iterator, may go on using it.
func (t *Thread) Context() context.Context {
	b := &t.breaker
	if b.running == nil {
		return t.life
	}
	if b.joined == nil {
		ctx := b.running
		for _, scope := range b.scopes[b.outerScopes:] {
			ctx = join(ctx, scope)
		}
		if b.outer != nil {
			ctx = join(ctx, b.outer)
		}
		b.joined = context.WithValue(join(ctx, t.life), homeKey{}, t.home)
	}
	return b.joined
}

// links has one context for each pair of Done channels, until either is closed.
// So a lasting context is not burdened by the number of its requests.
var links sync.Map

// joined is its Context, except that it ends with link.
type joined struct {
	context.Context
	link context.Context
}

func (j joined) Done() <-chan struct{} { return j.link.Done() }
func (j joined) Err() error            { return j.link.Err() }

func (j joined) Value(key any) any {
	if key == causeKey {
		return j.link.Value(key)
	}
	return j.Context.Value(key)
}

// causeKey is what package context asks for, to find what cancels a context.
var causeKey = func() any {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	spy := &keySpy{Context: ended}
	_ = context.Cause(spy)
	return spy.key
}()

type keySpy struct {
	context.Context
	key any
}

func (s *keySpy) Value(key any) any {
	s.key = key
	return nil
}

// join returns ctx, made to end with other too.
func join(ctx, other context.Context) context.Context {
	key := [2]<-chan struct{}{ctx.Done(), other.Done()}
	if key[1] == nil || key[1] == key[0] {
		return ctx
	}
	if link, ok := links.Load(key); ok {
		return joined{ctx, link.(context.Context)}
	}
	link, cancel := context.WithCancelCause(ctx)
	if first, raced := links.LoadOrStore(key, link); raced {
		cancel(nil)
		return joined{ctx, first.(context.Context)}
	}
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	context.AfterFunc(link, func() {
		stop()
		links.Delete(key)
	})
	return joined{ctx, link}
}

// taskContext follows a request's context until its task is over, and then
// never ends: the tasks that it started may go on.
type taskContext struct {
	context.Context
	request context.Context
	over    chan struct{}
}

func newTaskContext(request context.Context) (ctx *taskContext, over func()) {
	own, cancel := context.WithCancelCause(context.WithoutCancel(request))
	stop := context.AfterFunc(request, func() { cancel(context.Cause(request)) })
	ctx = &taskContext{own, request, make(chan struct{})}
	return ctx, func() {
		stop()
		close(ctx.over)
	}
}

// following returns the context that decides.
func (c *taskContext) following() context.Context {
	select {
	case <-c.over:
		return c.Context
	default:
		return c.request
	}
}

func (c *taskContext) Deadline() (time.Time, bool) { return c.following().Deadline() }

func (c *taskContext) Err() error {
	err := c.following().Err()
	if err != nil && c.Context.Err() == nil {
		select { // Done has to be closed first, and is about to be
		case <-c.Done():
		case <-c.over:
			return c.Context.Err()
		}
	}
	return err
}
