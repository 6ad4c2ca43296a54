package explore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

// instruction is how long code runs between two checks.
const instruction = ms / 2

// spin is a loop of Go code with checkpoints.
func (r *running) spin(a action) error {
	for range 1 + a.span/instruction {
		over := r.over.past()
		err := r.entry.Checkpoint(r.ctx)
		if thrown, ok := errors.AsType[messages.Thrown](err); ok {
			r.expect(!r.thread.inPass.Load(), "breaker: an Interrupt hit a pending call")
			r.noteRaised(thrown.Class)
			return err
		}
		if err != nil {
			r.explain(r.ctx, "Checkpoint", err, r.troubled(), r.expected()...)
			return err
		}
		r.expect(!over || r.thread.in.sprung.Load(), "breaker: %s passed a checkpoint after it was cancelled", r.what)
		r.thread.in.gil.checkYielded()
		r.working(r.thread, instruction)
	}
	return nil
}

// script is a request for spyThread.Run.
type script struct {
	*task
	span time.Duration
	// stubborn code catches its cancellation, and would go on for ever.
	stubborn bool
}

func (w *world) eval(t *turn) {
	if in := w.target(t.target); in != nil {
		job := w.newTask(t.ctx, "a request", nil)
		c := in.Home().NewCall()
		c.Cargo = script{job, t.span, t.variant%10 == 9}
		in.submit(job, c)
	}
}

// Run is an eval loop. Like CPython's, it drops the native lock unseen, and looks
// at nothing unless a doorbell has rung.
func (t *spyThread) Run(r *engine.Request) error {
	s, in := r.Cargo.(script), t.in
	s.runs.Add(1)
	in.spring("Run")
	cancelled, stop := whenEnded(s.ctx)
	defer stop()
	var caught moment
	for left := s.span; left >= 0 || caught.happened(); left -= instruction {
		if !in.inDoorbell.Load() && (in.poked.Swap(false) || (t.first && in.mainPoked.Swap(false))) {
			in.inDoorbell.Store(true)
			t.actor.Poll()
			in.inDoorbell.Store(false)
		}
		due := cancelled.past() && !caught.happened()
		switch signal := t.check(s); {
		case signal == engine.Proceed:
			in.expect(!due || in.sprung.Load(), "breaker: a cancelled request runs on")
		case signal == engine.Cancel && s.stubborn && !caught.happened():
			caught.mark()
			time.Sleep(engine.Grace)
			left = 0
		default:
			s.failed.Store(true)
			return s.task
		}
		if left < -2*instruction {
			in.expect(in.sprung.Load(), "breaker: a cancellation that was caught is not raised again")
			s.failed.Store(true)
			return s.task
		}
		in.working(t, instruction)
		t.Detach()
		t.Attach()
	}
	s.succeeded.Store(true)
	return nil
}

func (t *spyThread) check(s script) engine.Signal {
	if !t.rung.Swap(false) {
		return engine.Proceed
	}
	signal, throw := t.actor.Break(true)
	if signal == engine.Interrupt {
		s.noteRaised(throw.Class)
		throw.Done <- nil
	} else if signal != engine.Proceed {
		s.reach("cancelled in the eval loop")
		s.expect(s.ctx.Err() != nil || s.troubled(), "breaker: a request got another's cancellation")
	}
	return signal
}

func (w *world) noteRaised(class string) {
	w.reach("interrupted")
	w.locked(func() { w.raised[class]++ })
}

func (w *world) interrupt(t *turn) {
	in := w.target(t.target)
	if in == nil {
		return
	}
	ctx, cancel := context.WithTimeout(t.ctx, t.span+ms) // there may never be a call to interrupt
	defer cancel()
	class := fmt.Sprint("Error", w.clock.Add(1))
	err := w.promptly("Interrupt", func() error { return in.Interrupt(ctx, 0, class) }, ctx, in.Home().Life)
	w.explain(ctx, "Interrupt", err, in.troubled())
	w.later(&w.atLast, func() {
		n := read(w, func() int { return w.raised[class] })
		w.expect(n <= 1 && (err != nil || n == 1) && (!messages.IsNotRun(err) || n == 0), "breaker: an Interrupt was raised %d times, and returned %v", n, err)
	})
}
