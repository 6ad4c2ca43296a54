package explore

import (
	"context"
	"slices"
	"time"
)

type pauseRecords struct {
	// held are the pauses that have been answered and not resumed.
	held      []*heldPause
	underWay  int
	lastEnded time.Time
}

// heldPause stops the GIL of in, or with nil all.
type heldPause struct{ in *interpreter }

func (w *world) pause(t *turn) {
	if in := w.target(t.target); in != nil {
		w.explain(t.ctx, "Pause", w.hold(t, in, in.Pause, in.Home().Life), in.troubled())
	}
}

func (w *world) pauseAll(t *turn) {
	w.explain(t.ctx, "the runtime's Pause", w.hold(t, nil, w.rt.Pause, w.life()), false)
}

func (w *world) hold(t *turn, in *interpreter, pause func(context.Context) (func(), error), life context.Context) error {
	p := &w.pauses
	w.locked(func() { p.underWay++ })
	defer w.locked(func() { p.underWay, p.lastEnded = p.underWay-1, time.Now() })
	var resume func()
	err := w.promptly("Pause", func() (err error) {
		resume, err = pause(t.ctx)
		return err
	}, t.ctx, life)
	if err != nil {
		return err
	}
	w.reach("paused")
	held := &heldPause{in}
	w.locked(func() { p.held = append(p.held, held) })
	time.Sleep(t.span)
	w.locked(func() { p.held = slices.DeleteFunc(p.held, func(other *heldPause) bool { return other == held }) })
	resume()
	return nil
}

// checkNotPaused is for code that is running in in. A closing interpreter ignores pauses.
func (w *world) checkNotPaused(in *spyInterpreter) {
	paused := read(w, func() bool {
		return slices.ContainsFunc(w.pauses.held, func(p *heldPause) bool {
			return p.in == nil || (p.in.spy.gil == in.gil && (!p.in.lease || !p.in.closing.Load()))
		})
	})
	w.expect(!paused || in.gil.owner.troubled.Load() || w.ending.Load(), "pause: code ran in interpreter %d", in.ID())
}
