package threadactor

import (
	"context"
	"errors"
	"slices"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

var errSealed = messages.NotRun(errors.New("pyhost: Go code that Python has called cannot call or wait for an interpreter while its own is starting or ending"))

// Adopt implements engine.Breaker.
func (t *Thread) Adopt(native engine.Thread) engine.Breaker {
	foreign := &Thread{home: t.home, held: true, life: t.home.Life, stack: ownStack(), role: Foreign}
	foreign.bind(native)
	return foreign
}

// Lend implements engine.Breaker.
func (t *Thread) Lend(fn engine.Callback) (err error) {
	e, returned := t.beginCallback(new(Entry)), false
	defer func() {
		if r := recover(); r != nil {
			err, returned = messages.Panicked(r), true
		}
		t.endCallback(returned)
		t.regainGIL()
		t.unseen = e.wasUnseen
	}()
	err = fn(e)
	returned = true
	return err
}

// BeginCall implements engine.Breaker. Its entry can be reused, because no
// handle refers to it.
func (t *Thread) BeginCall(idle context.Context) context.Context {
	e := t.spareEntry
	if t.spareEntry = nil; e == nil {
		e = new(Entry)
	}
	t.beginCallback(e).allowing, t.held = 1, false
	b := &t.breaker
	switch {
	case b.merged != nil:
	case b.running != nil:
		b.merged, b.endMerged = t.mergeContexts()
	case idle != nil:
		return context.WithValue(idle, homeKey{}, t.home)
	default:
		return context.WithValue(t.home.Life, homeKey{}, t.home)
	}
	return b.merged
}

// EndCall implements engine.Breaker.
func (t *Thread) EndCall(returned bool) {
	e := t.endCallback(returned)
	t.release()
	t.held, t.unseen, t.spareEntry = true, e.wasUnseen, e
}

func (t *Thread) beginCallback(e *Entry) *Entry {
	t.stack.begin(e)
	e.lent, e.wasUnseen, e.outerCallback = true, t.unseen, t.callback
	t.unseen, t.callback = t.home.NativeLock, e
	e.push(t)
	return e
}

func (t *Thread) endCallback(returned bool) *Entry {
	e := t.callback
	if e.revoke(); !returned && t.unseen {
		t.abandon()
	}
	t.callback = e.outerCallback
	return e
}

type homeKey struct{}

// HomeOf returns the interpreter that gave a Go function ctx, or nil. Any
// goroutine may call it.
func HomeOf(ctx context.Context) *Home {
	home, _ := ctx.Value(homeKey{}).(*Home)
	return home
}

// mergeContexts returns a context that ends with anything that cancels the running request.
func (t *Thread) mergeContexts() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithValue(t.breaker.running, homeKey{}, t.home))
	var stops []func() bool
	for _, other := range append(slices.Clip(t.breaker.scopes), t.life) {
		stops = append(stops, context.AfterFunc(other, func() { cancel(context.Cause(other)) }))
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel(nil)
	}
}

// aside runs fn, with the GIL held, inside a callback of the running request.
// Cancelling that request cancels fn, but not the reverse.
func (t *Thread) aside(fn func() error) error {
	outer := t.breaker.work
	t.breaker.work = work{scopes: append(slices.Clip(outer.scopes), outer.running)}
	t.breaker.rung.Store(true) // so that fn looks at the scopes
	defer func() {
		t.stopWatch()
		t.regainGIL()
		t.breaker.work = outer
		if t.cancelled(outer.running) != nil {
			t.requestRing() // the request's own ring may have been spent on fn
		}
	}()
	return fn()
}

// Seal runs fn on a goroutine whose OS thread holds a GIL that no thread actor
// can drop. Whatever could wait for that GIL fails instead.
func Seal(fn engine.Callback) (err error) {
	e := ownStack().newEntry()
	e.lent, e.sealed = true, true
	if e.outer != nil {
		outer := e.outer.thread
		defer func(held bool) { outer.held = held }(outer.held)
		outer.held = false
	}
	e.push(&Thread{home: &Home{Life: context.Background()}})
	returned := false
	defer func() {
		if r := recover(); r != nil {
			err = messages.Panicked(r)
		} else if !returned {
			select {} // the C frames under it cannot be unwound, and the host is to live
		}
		e.revoke()
	}()
	err = fn(nil)
	returned = true
	return err
}

// Once calls fn unless the calling goroutine is already inside a Once with the
// same key. A panic becomes an error.
func Once(key any, fn func() error) (err error) {
	s := ownStack()
	if slices.Contains(s.active, key) {
		return nil
	}
	s.hold()
	s.active = append(s.active, key)
	defer func() {
		s.active = slices.Delete(s.active, len(s.active)-1, len(s.active))
		s.unhold()
		if r := recover(); r != nil {
			err = messages.Panicked(r)
		}
	}()
	return fn()
}
