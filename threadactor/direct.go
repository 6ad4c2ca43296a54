package threadactor

import (
	"context"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

// NewCall returns an empty Call for Run.
func (e *Entry) NewCall() (*Call, error) {
	if err := e.Check(); err != nil {
		return nil, messages.NotRun(err)
	}
	t := e.thread
	c := t.spare
	t.spare = nil
	return t.home.issue(c), nil
}

// ThreadID returns the id of e's thread. Any goroutine may call it.
func (e *Entry) ThreadID() uint64 { return e.thread.ID() }

// FreeCall takes back a Call that succeeded.
func (e *Entry) FreeCall(c *Call) {
	c.reset()
	c.Func = nil
	e.thread.spare = c
}

// Run runs c directly, on the goroutine that owns e.
func (e *Entry) Run(ctx context.Context, c *Call) error {
	t := e.thread
	if !t.held {
		return e.withGIL(ctx, func() error { return e.Run(ctx, c) })
	}
	if t.breaker.running != nil {
		return t.aside(func() error { return e.Run(ctx, c) })
	}
	t.watch(ctx)
	err := t.execute(ctx, &c.Call)
	if err != nil {
		if s, ok := err.(*suspended); ok && !c.noWait { //nolint:errorlint // it is never wrapped
			return e.AllowThreads(ctx, func() error { return outcome(s) })
		}
	}
	if t.inPass { // it is bounded, and a drop request comes after it
		return err
	}
	if lost := t.yieldIfAsked(ctx); lost != nil && err == nil {
		return messages.MayHaveRun(lost)
	}
	return err
}

// Start is Run, except that it returns where a coroutine's outcome will come,
// once its task has really ended.
func (e *Entry) Start(ctx context.Context, c *Call) (later <-chan error, err error) {
	c.noWait = true
	err = e.Run(ctx, c)
	c.noWait = false
	if s, ok := err.(*suspended); ok { //nolint:errorlint // it is never wrapped
		return s.done, nil
	}
	return nil, err
}

// withGIL calls fn with e's thread, which does not hold its GIL, holding it.
func (e *Entry) withGIL(ctx context.Context, fn func() error) (err error) {
	if e.stack.top == e && e.wantsGIL() {
		if err := e.resume(ctx); err != nil {
			return messages.NotRun(err)
		}
		return fn()
	}
	nested, err := e.thread.home.Ensure(ctx, nil)
	if err != nil {
		return err
	}
	defer func() {
		if lost := nested.release(ctx); lost != nil && err == nil {
			err = messages.MayHaveRun(lost)
		}
	}()
	return fn()
}

// Checkpoint does for Go code what the eval breaker does for Python code.
func (e *Entry) Checkpoint(ctx context.Context) error {
	if err := e.Check(); err != nil {
		return err
	}
	if t := e.thread; t.held && t.breaker.running == nil {
		return t.checkpoint(ctx)
	}
	return e.WithNative(ctx, func(engine.Thread) error { return e.thread.checkpoint(ctx) })
}

// WithNative calls fn with e's thread state, attached.
func (e *Entry) WithNative(ctx context.Context, fn func(engine.Thread) error) error {
	switch t := e.thread; {
	case e.Check() != nil:
		return messages.NotRun(e.Check())
	case !t.held:
		return e.withGIL(ctx, func() error { return e.WithNative(ctx, fn) })
	case t.breaker.running != nil:
		return t.aside(func() error { return fn(t.native) })
	default:
		return fn(t.native)
	}
}

// AllowThreads calls fn without the GIL that e's goroutine holds, if any, and
// then waits to take it back.
func (e *Entry) AllowThreads(ctx context.Context, fn func() error) error {
	if err := e.Check(); err != nil {
		return messages.NotRun(err)
	}
	if e.stack.top.sealed {
		return errSealed
	}
	err := e.stack.top.allow(fn)
	// fn may have changed the stack.
	if top := e.stack.top; top != nil && top.wantsGIL() {
		if lost := top.resume(ctx); lost != nil && err == nil {
			return messages.MayHaveRun(lost)
		}
	}
	return err
}

func (e *Entry) allow(fn func() error) error {
	e.thread.release()
	e.allowing++
	defer func() { e.allowing-- }()
	return fn()
}

// Await is actors.Await without the GIL that the calling goroutine holds, if any.
func Await[T any](ctx, life context.Context, reply <-chan T) (v T, err error) {
	err = Blocking(ctx, func() error {
		v, err = actors.Await(ctx, life, reply)
		return err
	})
	return v, err
}

// Blocking calls fn, which waits for other threads, without the GIL that the
// calling goroutine holds, if any.
func Blocking(ctx context.Context, fn func() error) error {
	if top := Current(); top != nil {
		return top.AllowThreads(ctx, fn)
	}
	return fn()
}
