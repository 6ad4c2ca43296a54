// Package pyprof profiles a runtime's Python code, for go tool pprof.
//
// It samples every thread that is in Python, in every placement, and takes no GIL.
// A profile has the sample types "cpu", which is the default, "wall", which counts
// waiting too, and "samples". Its labels are "interpreter" and "thread".
package pyprof

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/internal/bridge"
)

const defaultRate, maxRate = 100, 1000

// Config configures a [Profiler]. It is a plain value, and its zero value works.
type Config struct {
	// Rate is how many samples are taken in a second: 100 by default, 1,000 at most.
	Rate int
}

// Profiler is a profile that is being taken. Any goroutine may use it, and a
// runtime may have several at once.
type Profiler struct {
	stop func()
	// done is closed once tally and err are final.
	done  chan struct{}
	tally *tally
	err   error
}

// Start samples until [Profiler.Stop], or until ctx ends or the runtime has closed.
// Any goroutine may call it.
func Start(ctx context.Context, rt *pyhost.Runtime, cfg Config) (*Profiler, error) {
	if cfg.Rate < 0 || cfg.Rate > maxRate {
		return nil, fmt.Errorf("pyprof: the rate is %d; want 1 to %d", cfg.Rate, maxRate)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	period := time.Second / time.Duration(cmp.Or(cfg.Rate, defaultRate))
	ctx, stop := context.WithCancel(ctx)
	start := time.Now()
	p := &Profiler{stop: stop, done: make(chan struct{}), tally: newTally(start, period)}
	wait, err := bridge.Insides(rt).Sample(ctx, period, p.tally.add)
	if err != nil {
		stop()
		return nil, err
	}
	go func() {
		defer close(p.done)
		defer stop()
		p.err = wait()
		p.tally.profile.DurationNanos = int64(time.Since(start))
	}()
	return p, nil
}

// Done is closed once the sampling has ended, for whatever reason.
func (p *Profiler) Done() <-chan struct{} { return p.done }

// Stop ends the sampling and writes the profile to w. It waits up to a second for
// a child process that does not answer. If called again, it writes the same profile.
func (p *Profiler) Stop(w io.Writer) error {
	p.stop()
	<-p.done
	if err := p.tally.profile.Write(w); err != nil {
		return fmt.Errorf("pyprof: writing the profile: %w", err)
	}
	return p.err
}
