package explore

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/messages"
)

// moment is when something first happened, if it has.
type moment struct{ at atomic.Pointer[time.Time] }

func (m *moment) mark()          { m.at.CompareAndSwap(nil, new(time.Now())) }
func (m *moment) happened() bool { return m.at.Load() != nil }

// past reports whether it was at an earlier instant. Fake time moves only while
// all goroutines are blocked, so all that it set off has happened too.
func (m *moment) past() bool { return m.happened() && m.age() > 0 }

func (m *moment) age() time.Duration { return time.Since(*m.at.Load()) }

// interval is two readings of the world's clock, between which something happened.
type interval struct{ from, until int64 }

func (a interval) before(b interval) bool { return a.until < b.from }

// whenEnded marks the end of the first of the contexts, until stop.
func whenEnded(contexts ...context.Context) (m *moment, stop func()) {
	m = new(moment)
	var stops []func() bool
	for _, ctx := range contexts {
		stops = append(stops, context.AfterFunc(ctx, m.mark))
	}
	return m, func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// promptly checks that a wait is over in the very instant in which one of the contexts ends.
func (w *world) promptly(what string, wait func() error, contexts ...context.Context) error {
	ended, stop := whenEnded(contexts...)
	defer stop()
	err := wait()
	w.expect(!ended.past(), "waits: %s outlasted its context or its interpreter's life, and returned %v", what, err)
	return err
}

// explain checks that a request failed for a reason that the program gave it.
func (w *world) explain(ctx context.Context, what string, err error, troubled bool, expected ...error) {
	switch {
	case err == nil:
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
	case (troubled || w.ending.Load()) && (errors.Is(err, messages.ErrClosed) || errors.Is(err, messages.ErrFailed)):
	case (w.exited.Load() || w.engine.armed.Load()) && strings.Contains(err.Error(), "Goexit"):
	case slices.ContainsFunc(expected, func(target error) bool { return errors.Is(err, target) }):
	default:
		w.failf("errors: %s failed for no reason: %v", what, err)
	}
}

// line checks that those who wait for something get it in the order in which they came.
type line struct{ latestServed time.Time }

func (w *world) serve(l *line, what string, came time.Time) {
	inOrder := read(w, func() bool {
		overtaken := came.Before(l.latestServed)
		if !overtaken {
			l.latestServed = came
		}
		return !overtaken
	})
	w.expect(inOrder, "%s was overtaken", what)
}
