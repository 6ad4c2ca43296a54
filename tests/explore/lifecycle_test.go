package explore

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
)

// interpreter is a client with its queues, as package pyhost keeps one.
type interpreter struct {
	*interpactor.Client
	spy    *spyInterpreter
	queues []*queue
	// A lease of the main interpreter closes alone.
	lease   bool
	closing atomic.Bool
}

func (in *interpreter) troubled() bool {
	return in.closing.Load() || in.spy.troubled.Load() || in.spy.world.ending.Load()
}

// target returns nil unless the slot has an interpreter that is open or has been.
func (w *world) target(slot int) *interpreter {
	if !w.phases.core.Load() {
		return nil
	}
	return w.slots[slot].Load()
}

// life ends when the runtime is aborted, fails or ends.
func (w *world) life() context.Context { return w.rt.Main.Home().Life }

func (w *world) openMain() {
	in := &interpreter{Client: w.rt.Main, spy: w.engine.main}
	for _, lane := range []messages.Lane{messages.MainLane, messages.SignalLane} {
		w.expect(w.openQueue(context.Background(), in, lane) == nil, "pending: the main thread has no queue")
	}
	w.slots[0].Store(in)
}

// placements counts the kinds of interpreter that create makes.
const placements = 12

func (w *world) create(t *turn) {
	req := []messages.Create{{}, {}, {SharedGIL: true}, {Main: true}}[t.variant%4]
	from := w.clock.Add(1)
	in, err := w.newInterpreter(t.ctx, req)
	if err != nil {
		if !req.Main || !strings.Contains(err.Error(), "in use") {
			w.explain(t.ctx, "Create", err, w.engine.armed.Load(), messages.ErrNotInitialized)
		}
		return
	}
	if !in.lease {
		in.spy.created.Store(&interval{from, w.clock.Add(1)})
	}
	for _, lane := range []messages.Lane{messages.CallLane, messages.CollectLane} {
		if err := w.openQueue(t.ctx, in, lane); err != nil {
			w.explain(t.ctx, "OpenQueue", err, in.troubled())
			w.closeInterpreter(t.ctx, in)
			return
		}
	}
	in.Send(messages.Resize{Threads: 1 + t.variant%placements/4})
	w.slots[max(t.target, 1)].Store(in) // the one that was there is left to the runtime
}

func (w *world) newInterpreter(ctx context.Context, req messages.Create) (*interpreter, error) {
	in := &interpreter{lease: req.Main}
	err := w.promptly("Create", func() (err error) {
		in.Client, err = w.rt.Create(ctx, req)
		return err
	}, ctx, w.life())
	if err != nil {
		return nil, err
	}
	in.spy = in.Home().Native.(*spyInterpreter)
	return in, nil
}

func (w *world) close(t *turn) {
	if in := w.target(max(t.target, 1)); in != nil {
		w.closeInterpreter(t.ctx, in)
	}
}

func (w *world) closeInterpreter(ctx context.Context, in *interpreter) {
	in.closing.Store(true)
	if !in.lease {
		in.spy.troubled.Store(true)
	}
	aborted, stop := whenEnded(in.Home().Life)
	defer stop()
	err := w.closing(ctx, in.Close)
	w.expect(!aborted.happened() || aborted.age() <= 2*actors.StuckAfter, "lifecycle: Close waited without bound after an abort")
	w.expect(err != nil || in.lease || in.spy.ended.happened(), "lifecycle: Close returned before the interpreter had ended")
	w.expect(err != nil || !in.spy.sprung.Load() || in.lease, "lifecycle: Close hid a panic")
}

func (w *world) closing(ctx context.Context, closeFn func(context.Context) error) error {
	err := w.promptly("Close", func() error { return closeFn(ctx) }, ctx)
	if errors.Is(err, messages.ErrStuck) {
		w.expect(w.stuck.Load() || w.limits.Size > 0, "lifecycle: nothing is stuck, but Close says %v", err)
		w.reach("stuck")
	}
	w.explain(ctx, "Close", err, w.engine.armed.Load(), messages.ErrStuck, errKilled)
	return err
}

func (w *world) finalize(t *turn) {
	if t.variant%3 != 0 { // most programs are to go on
		return
	}
	w.ending.Store(true)
	w.phases.closed.mark()
	err := w.closing(t.ctx, w.rt.Close)
	w.expect(err != nil || w.rt.Phase() == messages.Finalized, "lifecycle: Close returned before the runtime had ended")
}

// checkFinalizationOrder is for an interpreter that is about to run its atexit
// callbacks. The order holds for those that only the runtime closes, unless one is stuck.
func (in *spyInterpreter) checkFinalizationOrder() {
	main := in.engine.main
	if in.engine.armed.Load() || in.stuck.Load() {
		return
	}
	mine := in.created.Load()
	inTurn := mine != nil && !in.troubled.Load()
	in.expect(!inTurn || main.exiting.happened(), "lifecycle: another interpreter exited before the main one")
	for _, other := range read(in.world, func() []*spyInterpreter { return in.engine.interpreters }) {
		theirs := other.created.Load()
		in.expect(in != main || other.tasks.Load() == 0, "lifecycle: the main interpreter exited before all had drained")
		in.expect(!inTurn || theirs == nil || !mine.before(*theirs) || other.ended.happened(), "lifecycle: an interpreter exited before a newer one")
	}
}

// closeForGood asks again after ErrStuck, because nothing here is stuck for ever.
func (w *world) closeForGood() {
	for start := time.Now(); w.rt.Phase() != messages.Finalized && time.Since(start) <= forever; {
		w.finalize(&turn{ctx: context.Background()})
	}
}

type exitHookRecords struct{ accepted, ran []*exitHook }

// exitHook is known by when it was registered.
type exitHook = interval

func (w *world) atExit(t *turn) {
	in, h := w.target(t.target), &exitHook{from: w.clock.Add(1)}
	register, records, ready := w.rt.AtExit, &w.exitHooks, func() bool {
		return w.engine.main.ended.happened() || !w.engine.main.exiting.happened()
	}
	if in != nil && t.variant%3 != 0 {
		register, records, ready = in.AtExit, &in.spy.exitHooks, func() bool { return in.spy.exiting.happened() && in.Home().Held() }
	}
	err := register(t.ctx, func(any) error {
		w.expect(ready(), "lifecycle: an exit hook ran too early, or without the GIL")
		w.locked(func() { records.ran = append(records.ran, h) })
		time.Sleep(t.span)
		return nil
	})
	if w.explain(t.ctx, "AtExit", err, in != nil && in.troubled()); err != nil {
		return
	}
	w.locked(func() { h.until, records.accepted = w.clock.Add(1), append(records.accepted, h) })
	w.later(&w.atLast, func() {
		at := slices.Index(records.ran, h)
		w.expect(at >= 0 && !slices.Contains(records.ran[at+1:], h), "lifecycle: an exit hook did not run once")
		for _, newer := range records.accepted {
			w.expect(!h.before(*newer) || slices.Index(records.ran, newer) < at, "lifecycle: exit hooks did not run last first")
		}
	})
}

func (w *world) inspect(t *turn) {
	start := time.Now()
	_, _, err := w.rt.Inspect(t.ctx)
	w.expect(time.Since(start) == 0, "inspection: it waited")
	w.explain(t.ctx, "Inspect", err, false)
}
