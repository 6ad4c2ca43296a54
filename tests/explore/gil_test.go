package explore

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/petermattis/goid"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// spyGIL is a GIL as the engine sees it. It is a lock only if the program is native.
type spyGIL struct {
	owner  *spyInterpreter
	lock   chan struct{}
	holder atomic.Pointer[spyThread]
	// changed is when it was last taken or dropped.
	changed atomic.Pointer[time.Time]

	guests line
	// waiting has the goroutines in an outermost Ensure, and since when.
	waiting map[int64]time.Time
}

func newSpyGIL(owner *spyInterpreter) *spyGIL {
	g := &spyGIL{owner: owner, lock: make(chan struct{}, 1), waiting: map[int64]time.Time{}}
	g.changed.Store(new(time.Now()))
	return g
}

func (g *spyGIL) take(t *spyThread) {
	if g.owner.native {
		g.lock <- struct{}{}
	}
	g.owner.expect(g.holder.Swap(t) == nil, "GIL: two threads are inside")
	g.changed.Store(new(time.Now()))
}

func (g *spyGIL) drop(t *spyThread) {
	g.changed.Store(new(time.Now()))
	g.owner.expect(g.holder.Swap(nil) == t, "GIL: dropped by a thread that does not hold it")
	if g.owner.native {
		<-g.lock
	}
}

// checkYielded is for a thread that has just passed a checkpoint.
func (g *spyGIL) checkYielded() {
	w := g.owner.world
	kept := time.Since(*g.changed.Load()) > w.interval
	starved := read(w, func() bool {
		for _, since := range g.waiting {
			if time.Since(since) > w.interval {
				return true
			}
		}
		return false
	})
	w.expect(w.native || !kept || !starved, "GIL: kept past the switch interval although a goroutine waits")
}

// threadOf is for an entry whose goroutine holds the GIL.
func threadOf(e *threadactor.Entry) (t *spyThread) {
	_ = e.WithNative(context.Background(), func(native engine.Thread) error { // with the GIL it cannot fail
		t = native.(*spyThread)
		return nil
	})
	return t
}

func (w *world) ensure(t *turn) {
	in := w.target(t.target)
	if in == nil {
		return
	}
	gil, me, came := in.spy.gil, goid.Get(), time.Now()
	job := w.newTask(t.ctx, "Ensure", t.body)
	var e *threadactor.Entry
	contexts := []context.Context{t.ctx, in.Home().Life}
	if w.native { // once on deck, a guest blocks on a lock that others retake unseen
		contexts = nil
	}
	w.locked(func() { gil.waiting[me] = came })
	err := w.promptly("Ensure", func() (err error) {
		e, err = in.Ensure(t.ctx)
		return err
	}, contexts...)
	w.locked(func() { delete(gil.waiting, me) })
	if err != nil {
		w.expect(messages.IsNotRun(err) && threadactor.Current() == nil, "gilstate: a failed Ensure left a trace: %v", err)
		w.explain(t.ctx, "Ensure", err, in.troubled())
		return
	}
	w.serve(&gil.guests, "GIL: a goroutine in Ensure", came)
	guest := threadOf(e)
	w.expect(guest.claimant.Swap(me) == 0, "gilstate: a guest has two claimants")
	defer func() {
		guest.claimant.Store(0)
		w.expect(e.Depth() == 1, "gilstate: the counter is %d at the outermost Release", e.Depth())
		w.expect(e.Release() == nil && threadactor.Current() == nil, "gilstate: Release failed")
		if r := recover(); r != nil && r != any(job) {
			panic(r)
		}
	}()
	job.troubled = in.troubled
	_ = job.run(e) // it returns itself, or nil
}

// nest enters an interpreter from inside another, or from inside itself.
func (r *running) nest(a action) error {
	in := r.target(a.target)
	if in == nil {
		return nil
	}
	ctx, cancel := r.briefly()
	defer cancel()
	depth := r.entry.Depth()
	inner, err := in.Ensure(ctx)
	if err != nil {
		r.explain(ctx, "a nested Ensure", err, in.troubled() || r.troubled(), r.expected()...)
		return err
	}
	t := threadOf(inner)
	if t.in == r.thread.in {
		r.expect(t == r.thread && inner.Depth() == depth+1, "gilstate: a nested Ensure did more or less than count")
	} else {
		r.expect(r.thread.in.gil.holder.Load() != r.thread, "GIL: a goroutine holds two")
	}
	r.working(t, a.span)
	err = inner.Release()
	r.expect(r.entry.Depth() == depth, "gilstate: the counter did not go back")
	return err
}
