package explore

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/messages"
)

type phaseRecords struct {
	// wanted and begun, under mu, are the furthest that a step has asked for and the engine has set out for.
	wanted, begun messages.Phase
	// core and initialized are set once Advance has returned from that far.
	core, initialized atomic.Bool
	closed            moment
}

func (w *world) start() { w.advanceTo(context.Background(), messages.Initialized) }

func (w *world) advance(t *turn) {
	w.advanceTo(t.ctx, messages.Preinitialized+messages.Phase(t.variant%3))
}

func (w *world) advanceTo(ctx context.Context, phase messages.Phase) {
	w.locked(func() { w.phases.wanted = max(w.phases.wanted, phase) })
	err := w.promptly("Advance", func() error { return w.rt.Advance(ctx, phase) }, ctx)
	w.explain(ctx, "Advance", err, false, messages.ErrStuck, errKilled) // it may return what Close does
	if err == nil {
		w.expect(w.rt.Phase() >= phase, "phases: Advance returned early")
		w.phases.core.CompareAndSwap(false, phase >= messages.CoreInitialized)
		w.phases.initialized.CompareAndSwap(false, phase == messages.Initialized)
	}
}

// bootStep is the engine's work towards a phase.
func (w *world) bootStep(method string, phase messages.Phase) {
	p := &w.phases
	w.expect(read(w, func() bool { return p.begun < phase && phase <= p.wanted }), "phases: nobody asked for %s", method)
	// Finish is sent before it has the GIL, and cannot be called back.
	w.expect(!p.closed.past() || phase == messages.Initialized, "phases: %s after Close", method)
	w.locked(func() { p.begun = phase })
	w.engine.main.spring(method)
	time.Sleep(ms)
}

// watchPhases reads slowly, and must miss none all the same.
func (w *world) watchPhases() {
	phases := w.rt.Phases(context.Background())
	w.later(&w.atLast, func() {
		seen := slices.Collect(phases)
		for i, phase := range seen {
			w.expect(int(phase) == i || (phase >= messages.Finalizing && phase > seen[i-1]), "phases: a watcher saw %v", seen)
		}
		w.expect(slices.Contains(seen, messages.Initialized) || !w.phases.initialized.Load(), "phases: a watcher saw only %v", seen)
	})
}
