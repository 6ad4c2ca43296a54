package threadactor

import (
	"context"
	"errors"
	"slices"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

var errSealed = messages.NotRun(errors.New("pyhost: a hook cannot call or wait for an interpreter while its own is starting or ending"))

// Adopt implements engine.Breaker.
func (t *Thread) Adopt(native engine.Thread) engine.Breaker {
	foreign := &Thread{home: t.home, held: true, life: t.home.Life, stack: ownStack(), role: Foreign}
	foreign.bind(native)
	return foreign
}

// Lend implements engine.Breaker.
func (t *Thread) Lend(fn engine.Callback) (err error) {
	wasUnseen, returned := t.unseen, false
	t.unseen = t.home.Engine.NativeLock()
	t.callbacks++
	e := lend(t)
	defer func() {
		r := recover()
		if e.revoke(); r != nil {
			err = panicked(r)
		} else if !returned && t.unseen {
			t.abandon()
		}
		t.regainGIL()
		t.callbacks--
		t.unseen = wasUnseen
	}()
	err = fn(e)
	returned = true
	return err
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
			err = panicked(r)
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
			err = panicked(r)
		}
	}()
	return fn()
}
