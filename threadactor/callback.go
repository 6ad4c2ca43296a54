package threadactor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

var errSealed = messages.NotRun(errors.New("pyhost: Go code that Python has called cannot call or wait for an interpreter while its own is starting, is ending, or is not pyhost's"))

// maxNesting bounds how deeply Go and Python call each other. Each level makes
// the exception of a runaway recursion again.
const maxNesting = 128

var errTooDeep = &engine.Exception{
	Class: "RecursionError", Message: "Go and Python call each other too deeply",
	Err: messages.NotRun(fmt.Errorf("pyhost: Go and Python call each other more than %d levels deep", maxNesting)),
}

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
	if t.breaker.running != nil {
		return t.Context()
	}
	if idle == nil {
		idle = t.home.Life
	}
	return context.WithValue(idle, homeKey{}, t.home)
}

// InPass implements engine.Breaker.
func (t *Thread) InPass() bool { return t.inPass }

// Fail implements engine.Breaker.
func (t *Thread) Fail(cause error) { t.home.Actor.Send(messages.Failed{Cause: cause}) }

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
	if t.callback = e.outerCallback; t.callback == nil && t.role == Foreign {
		t.stopWatch()
	}
	return e
}

// aside runs fn, with the GIL held, inside a callback of the running request.
// Cancelling that request cancels fn, but not the reverse.
func (t *Thread) aside(fn func() error) error {
	within := t.Context()
	outer := t.breaker.work
	if len(outer.scopes) >= maxNesting {
		return errTooDeep
	}
	t.breaker.work = work{under: t.callback, scopes: append(slices.Clip(outer.scopes), outer.running), outer: within, outerScopes: len(outer.scopes) + 1}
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
	e.push(&Thread{home: &Home{Life: context.Background()}, role: Foreign})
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
