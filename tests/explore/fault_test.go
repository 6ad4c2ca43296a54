package explore

import (
	"context"
	"errors"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// poison is outside every protocol, so its receiver panics.
type poison struct{}

// doom announces a panic in one of in's actors. The main interpreter takes the runtime with it.
func (in *spyInterpreter) doom(victim string) {
	in.reach("panic in " + victim)
	in.engine.armed.Store(true)
	if in.troubled.Store(true); in == in.engine.main {
		in.world.ending.Store(true)
	}
}

func (w *world) poison(t *turn) {
	in := w.slots[t.target].Load()
	if in == nil {
		return
	}
	victim, send := "interpreter", in.Send
	switch t.variant % 6 {
	case 1:
		victim, send = "queue", in.queues[t.variant/6%2].Actor.Send
	case 2:
		in, victim, send = w.slots[0].Load(), "runtime", w.rt.Send
	case 3, 4, 5:
		w.poisonThread(in.spy, []threadactor.Role{threadactor.Worker, threadactor.Helper, threadactor.Helper}[t.variant%3], t.variant/6)
		return
	}
	wasWell := !in.troubled()
	in.spy.doom(victim)
	send(poison{})
	// These actors never block, so they have failed by the next instant.
	var sent moment
	sent.mark()
	w.later(&w.whenQuiet, func() {
		life := in.Home().Life
		failed := errors.Is(context.Cause(life), messages.ErrFailed)
		w.expect(!wasWell || !sent.past() || failed || w.closedSince(in), "supervision: a panic in the %s failed nothing", victim)
	})
}

// closedSince reports whether in, or its runtime, may have closed before a panic took effect.
func (w *world) closedSince(in *interpreter) bool {
	return in.Home().Life.Err() != nil || in.closing.Load() || w.phases.closed.happened()
}

func (w *world) poisonThread(in *spyInterpreter, role threadactor.Role, n int) {
	var candidates []*spyThread
	for _, t := range read(w, func() []*spyThread { return w.engine.threads }) {
		if t.in == in && t.role == role && t.born.past() {
			candidates = append(candidates, t)
		}
	}
	if len(candidates) > 0 {
		candidates[n%len(candidates)].poison()
	}
}

func (t *spyThread) poison() {
	t.in.doom(string(t.role))
	t.actor.Send(poison{})
}

// poisonOwnThread reaches guests, which hear only from their claimant.
func (r *running) poisonOwnThread(action) error {
	if r.thread.role == threadactor.Visitor {
		r.thread.poison()
	}
	return nil
}

// traps are the engine's methods that actors call. A panic in one is a panic in
// the middle of a message.
var traps = []string{"NewThread", "NewInterpreter", "Poke", "Ring", "StopThreads", "Run", "Delete", "Discard", "RunExitHooks", "End", "Preinitialize", "Initialize", "Finish"}

func (w *world) trap(t *turn) {
	w.engine.armed.Store(true)
	w.engine.trap.Store(&traps[t.variant%len(traps)])
}

func (in *spyInterpreter) spring(method string) {
	if trap := in.engine.trap.Load(); trap != nil && *trap == method && in.engine.trap.CompareAndSwap(trap, nil) {
		in.doom(method)
		in.sprung.Store(true)
		panic("trap in " + method)
	}
}

// poolPoison hits the pool actor, or whoever serves its queue: a worker, or the bouncer.
func (w *world) poolPoison(t *turn) {
	p := w.pool
	w.engine.armed.Store(true)
	p.hurt.Store(true)
	if t.variant%2 == 0 {
		w.reach("panic in pool")
		p.team.Actor.Send(poison{})
		return
	}
	if stats := p.Stats(); stats.Serving+stats.Starting == 0 && !p.closed.happened() {
		w.reach("panic in bouncer")
	}
	unanswered, cancel := context.WithTimeout(context.Background(), ms)
	defer cancel()
	_ = p.team.Queue.Request(unanswered, unanswered, 1, poison{}, new(actors.Slot)) // it can only time out
}
