package explore

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/petermattis/goid"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
)

var errVeto = errors.New("vetoed")

type hookRecords struct {
	added []*hook
	// adding has the hook that each goroutine is adding.
	adding map[int64]*hook
}

type hook struct {
	scope int64
	// Under mu: those that were asked about this one, and whether it was turned down.
	askedOf []*hook
	refused bool
}

// event is an audit event's argument.
type event struct {
	seenBy []*hook
	inHook func()
}

func (w *world) addHook(t *turn) {
	h := &hook{scope: engine.EveryInterpreter}
	add := func() error {
		return w.rt.AddAuditHook(t.ctx, &messages.AuditHook{Interpreter: h.scope, Func: func(_ any, _ int64, _ string, args []any) error {
			if len(args) == 0 {
				return w.consider(h, t.step)
			}
			e := args[0].(*event)
			if e.seenBy = append(e.seenBy, h); e.inHook != nil {
				e.inHook()
			}
			return nil
		}})
	}
	w.locked(func() { w.hooks.adding[goid.Get()] = h })
	var err error
	in := w.target(t.target)
	if in != nil && t.variant%2 == 1 {
		h.scope = in.spy.ID()
		err = in.WhileOpen(t.ctx, add)
	} else {
		err = add()
	}
	w.explain(t.ctx, "AddAuditHook", err, in != nil && in.troubled(), errVeto)
	w.locked(func() {
		// If the runtime is aborted meanwhile, the answer may be lost.
		if h.refused = err != nil && !w.ending.Load(); err == nil {
			w.hooks.added = append(w.hooks.added, h)
		}
	})
}

// consider is h's part in the adding of another hook. It takes a while, so that a third can come between.
func (w *world) consider(h *hook, s step) error {
	w.locked(func() {
		candidate := w.hooks.adding[goid.Get()]
		candidate.askedOf = append(candidate.askedOf, h)
	})
	time.Sleep(min(s.span, ms))
	if s.variant%10 == 9 {
		return errVeto
	}
	return nil
}

func (r *running) audit(inHook func()) error {
	id, e := r.thread.in.ID(), &event{inHook: inHook}
	known := read(r.world, func() []*hook { return r.hooks.added })
	err := engine.AsBare(r.thread.Thread).Audit("event", e)
	r.expect(err == nil, "hooks: an event failed: %v", err)
	for _, h := range known {
		wanted := h.scope == id || h.scope == engine.EveryInterpreter
		r.expect(wanted == slices.Contains(e.seenBy, h), "hooks: one for interpreter %d missed an event of %d, or saw another's", h.scope, id)
	}
	for i, h := range e.seenBy {
		askedOf, refused := read(r.world, func() []*hook { return h.askedOf }), read(r.world, func() bool { return h.refused })
		r.expect(!refused, "hooks: one that was refused saw an event")
		for _, ahead := range e.seenBy[:i] {
			r.expect(ahead != h, "hooks: one saw an event twice")
			r.expect(ahead.scope != h.scope || slices.Contains(askedOf, ahead), "hooks: one had no chance to veto another")
		}
	}
	return err
}

// probeHooks raises a last event wherever it can.
func (w *world) probeHooks() {
	for slot := range w.slots {
		w.call(&turn{step: step{target: slot, body: []action{{op: "audit"}}}, ctx: context.Background()})
	}
}
