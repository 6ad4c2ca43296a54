package threadactor

import (
	"context"
	"errors"

	"github.com/petermattis/goid"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/messages"
)

// Entry is one level of a goroutine's use of a thread: an Ensure, or the loan
// of a thread to a Go function. A goroutine's entries form a stack, and only
// the top one can hold a GIL, so no goroutine waits while it holds one.
//
// Any goroutine may call its methods, but only its owner gets past an error.
type Entry struct {
	owner  int64
	stack  *stack
	thread *Thread
	outer  *Entry
	// resumeOuter says that outer held its GIL when this entry was made.
	resumeOuter bool
	lent        bool
	released    bool
	// sealed entries stand for a callback that has no thread to lend.
	sealed bool
	// A callback's entry has what to restore in its thread.
	wasUnseen     bool
	outerCallback *Entry
	// allowing counts the AllowThreads calls in progress.
	allowing int
}

var errLent = errors.New("pyhost: a Thread cannot be released by the function that it is lent to")

// find returns the nearest entry, from e outwards, that belongs to home.
func (e *Entry) find(home *Home) *Entry {
	for e != nil && e.thread.home != home {
		e = e.outer
	}
	return e
}

// Home returns the interpreter of e's thread.
func (e *Entry) Home() *Home { return e.thread.home }

// OwnEntry returns the calling goroutine's nearest entry in h, or nil.
func (h *Home) OwnEntry() *Entry { return Current().find(h) }

// Inside reports whether any entry of the calling goroutine matches, or might.
func Inside(match func(*Home) bool) bool {
	e := Current()
	for e != nil && !e.sealed && !match(e.thread.home) {
		e = e.outer
	}
	return e != nil
}

// Held reports whether the calling goroutine holds the GIL as a thread of h.
func (h *Home) Held() bool {
	top := Current()
	return top != nil && top.thread.home == h && top.thread.held
}

func (s *stack) newEntry() *Entry {
	if s.first.stack == nil {
		return s.begin(&s.first)
	}
	return s.begin(new(Entry))
}

func (s *stack) begin(e *Entry) *Entry {
	*e = Entry{owner: s.owner, stack: s, outer: s.top, resumeOuter: s.top != nil && s.top.wantsGIL()}
	return e
}

// wantsGIL is for the top entry. It can be true without the GIL being held,
// after a wait for it ran out.
func (e *Entry) wantsGIL() bool { return e.allowing == 0 }

func (e *Entry) push(t *Thread) {
	e.thread = t
	t.pin(1)
	t.stack = e.stack
	t.depth.Add(1)
	e.stack.setTop(e)
}

// Ensure makes the calling goroutine a thread of h that holds the GIL.
func (h *Home) Ensure(ctx context.Context, gate *actors.Gate) (*Entry, error) {
	e := ownStack().newEntry()
	if e.outer != nil && e.outer.sealed {
		return nil, errSealed
	}
	var t *Thread
	if nested := e.outer.find(h); nested != nil {
		t = nested.thread
		if err := messages.Over(ctx, t.life); err != nil {
			return nil, messages.NotRun(err)
		}
	}
	if e.outer != nil && e.outer.thread != t {
		e.outer.thread.release()
	}
	var err error
	if t == nil {
		t, err = h.admit(ctx, gate)
	} else if !t.held {
		if err = t.acquire(ctx); err != nil {
			err = messages.NotRun(err)
		}
	}
	if err != nil {
		if e.resumeOuter {
			_ = e.outer.resume(ctx) // the caller gets an error either way
		}
		return nil, err
	}
	e.push(t)
	return e, nil
}

// lend makes an entry for t, which the calling goroutine is running.
func lend(t *Thread) *Entry {
	e := t.stack.newEntry()
	e.lent = true
	e.push(t)
	return e
}

// revoke ends a loan, and whatever the borrower forgot to release.
func (e *Entry) revoke() {
	for top := e.stack.top; !e.released; top = top.outer {
		top.pop()
	}
}

// Check returns an error unless the calling goroutine may use e.
func (e *Entry) Check() error {
	if e.owner != goid.Get() {
		return messages.ErrWrongGoroutine
	}
	if e.released {
		return messages.ErrReleased
	}
	return nil
}

// Depth returns the gilstate counter of e's thread, or 0 if Check fails.
func (e *Entry) Depth() int {
	if e.Check() != nil {
		return 0
	}
	return int(e.thread.depth.Load())
}

// Release undoes Ensure.
func (e *Entry) Release() error { return e.release(context.Background()) }

func (e *Entry) release(ctx context.Context) error {
	if err := e.Check(); err != nil {
		return err
	}
	inner := e.stack.top
	for above := inner; above != e.outer; above = above.outer {
		if above.sealed || (above.lent && above.thread == e.thread) {
			return errLent
		}
	}
	if inner == e {
		if e.pop(); e.resumeOuter {
			return e.outer.resume(ctx)
		}
		return nil
	}
	// Out of order: the entry above inherits what there is to go back to.
	for inner.outer != e {
		inner = inner.outer
	}
	inner.outer, inner.resumeOuter = e.outer, e.resumeOuter
	e.close()
	return nil
}

// pop removes the top entry. Its GIL stays held only if the same thread goes on.
func (e *Entry) pop() {
	e.stack.setTop(e.outer)
	continues := e.lent || (e.resumeOuter && e.outer.thread == e.thread)
	if leaves := e.thread.guest != nil && e.thread.depth.Load() == 1; !continues && !leaves {
		e.thread.release()
	}
	e.close()
}

func (e *Entry) close() {
	e.released = true
	t := e.thread
	if t.depth.Add(-1) == 0 && t.guest != nil {
		t.guest.leave()
	}
}

// resume takes back the GIL of the top entry.
func (e *Entry) resume(ctx context.Context) error {
	if e.thread.held {
		return nil
	}
	return e.thread.acquire(ctx)
}
