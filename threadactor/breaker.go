package threadactor

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

// breaker is a thread's eval breaker.
type breaker struct {
	// The doorbell.
	bound     atomic.Bool
	rung      atomic.Bool
	interrupt atomic.Pointer[messages.Interrupt]

	work
}

// work is the breaker's state for the work in progress. A pass of pending calls
// has its own.
type work struct {
	// The GIL guards these, since any thread that holds it may answer the bell.
	running  context.Context // of the request in the engine, if any
	raised   bool
	felt     bool // raised by the thread itself, so it certainly arrived
	graceEnd time.Time
	reminder *time.Timer

	// scopes are the contexts of the Go functions in progress. They do not
	// change while a request is in the engine.
	scopes []context.Context

	watched <-chan struct{}
	unwatch func() bool

	// under is the callback that this work is part of. In any other, the Python
	// code that runs is the engine's own.
	under *Entry

	// joined is the running request's Context, once that is asked for.
	joined context.Context
	// outer is the Context of the request that is set aside, which covers the first outerScopes scopes.
	outer       context.Context
	outerScopes int
}

// Ring implements messages.Thread. It is for the interpreter actor alone, which
// knows whether the interpreter is still there.
func (t *Thread) Ring(req *messages.Interrupt) bool {
	if !t.breaker.bound.Load() {
		return true
	}
	if req != nil {
		t.breaker.interrupt.Store(req)
	}
	t.breaker.rung.Store(true)
	return t.native.Ring()
}

func (t *Thread) requestRing() { t.home.Actor.Send(messages.Ring{Thread: t}) }

// Postpone implements engine.Breaker.
func (t *Thread) Postpone() { time.AfterFunc(time.Millisecond, t.requestRing) }

// Break implements engine.Breaker.
func (t *Thread) Break(self bool) (engine.Signal, *engine.Throw) {
	b := &t.breaker
	if b.running == nil {
		return engine.Proceed, nil
	}
	if t.cancelled(b.running) != nil && !time.Now().Before(b.graceEnd) {
		// Inside the engine's callback a thread cannot answer its own bell.
		if (self && b.felt) || (t.nested && b.raised) {
			return engine.Insist, nil
		}
		b.raised, b.felt, b.graceEnd = true, b.felt || self, time.Now().Add(engine.Grace)
		if b.reminder == nil {
			b.reminder = time.AfterFunc(engine.Grace, t.requestRing)
		} else {
			b.reminder.Reset(engine.Grace)
		}
		return engine.Cancel, nil
	}
	// Only the thread itself takes an Interrupt, because its sender wants to
	// know that it was raised and not just left for a blocked thread.
	if self {
		if throw := t.takeInterrupt(); throw != nil {
			return engine.Interrupt, throw
		}
	}
	return engine.Proceed, nil
}

// takeInterrupt leaves it alone during a pass: it is for the interrupted code.
func (t *Thread) takeInterrupt() *engine.Throw {
	if t.inPass || t.callback != t.breaker.under || t.breaker.interrupt.Load() == nil {
		return nil
	}
	if req := t.breaker.interrupt.Swap(nil); req.Taken.CompareAndSwap(false, true) {
		return &req.Throw
	}
	return nil
}

// cancelled says why work under ctx on this thread must end, or returns nil.
func (t *Thread) cancelled(ctx context.Context) error {
	for _, scope := range t.breaker.scopes {
		if scope.Err() != nil {
			ctx = scope
		}
	}
	return messages.Over(ctx, t.life)
}

// runRequest runs r in the engine, with the GIL held.
func (t *Thread) runRequest(ctx context.Context, r *engine.Request) (err error) {
	t.breaker.running = ctx
	defer func() { // also for runtime.Goexit
		if co, ok := err.(engine.Coroutine); ok { //nolint:errorlint // it is never wrapped
			err = t.suspend(co)
		} else {
			err = t.endRequest(err)
		}
	}()
	return t.native.Run(r)
}

// endRequest leaves nothing of a cancellation for the next request.
func (t *Thread) endRequest(err error) error {
	b := &t.breaker
	ctx := b.running
	b.running = nil
	if b.joined != nil {
		b.joined = nil
	}
	if !b.raised {
		return err
	}
	b.reminder.Stop()
	b.raised, b.felt, b.graceEnd = false, false, time.Time{}
	if err != nil {
		return messages.MayHaveRun(t.cancelled(ctx))
	}
	return nil
}

// watch rings this thread when ctx ends. A direct call has no waiting caller to
// do that. The watch outlasts the call, so a run of calls with one context pays
// for it once; a ring for nothing is harmless.
func (t *Thread) watch(ctx context.Context) {
	t.stopWatch()
	t.breaker.watched, t.breaker.unwatch = ctx.Done(), context.AfterFunc(ctx, t.requestRing)
}

func (t *Thread) stopWatch() {
	if b := &t.breaker; b.watched != nil {
		b.unwatch()
		b.watched, b.unwatch = nil, nil
	}
}

// answerBell is cancelled for the hot paths: it looks beyond ctx only after a ring.
func (t *Thread) answerBell(ctx context.Context) error {
	b := &t.breaker
	if ctx.Err() == nil && !b.rung.Load() {
		return nil
	}
	b.rung.Store(false)
	err := t.cancelled(ctx)
	if err != nil {
		b.rung.Store(true) // so that it is reported again
	}
	return err
}

// checkpoint is the eval breaker for Go code that holds the GIL.
func (t *Thread) checkpoint(ctx context.Context) error {
	// Work that is cancelled is not kept waiting for anything else.
	if err := t.answerBell(ctx); err != nil {
		return err
	}
	t.serveLanes(ctx, false)
	if t.home.NativeLock && (t.unseen || t.home.GIL.Bell.Load() == messages.Unwanted) && !t.nested {
		// Threads that Python started wait for the native lock unseen.
		t.release()
		if err := t.acquire(ctx); err != nil {
			return err
		}
	} else if err := t.yieldIfAsked(ctx); err != nil {
		return err
	}
	if throw := t.takeInterrupt(); throw != nil {
		throw.Done <- nil
		return messages.Thrown{Class: throw.Class}
	}
	return nil
}
