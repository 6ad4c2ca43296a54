package loadtest

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost"
)

//go:embed work.py
var workSource string

// target is one interpreter under load.
type target struct {
	in     *pyhost.Interpreter
	bare   bool
	ledger ledger
	turns  atomic.Int64 // on the bare engine
}

// install loads work.py as a module, which leaves __main__ to Config.Setup.
func (t *target) install(ctx context.Context) error {
	if t.bare {
		return nil
	}
	_, err := pyhost.Call[any](ctx, t.in, "pyhost:_source.install", "load", workSource)
	return err
}

// work keeps one thread at it until ctx ends.
func (t *target) work(ctx context.Context, cfg *Config) (err error) {
	switch {
	case cfg.Work == Idle:
	case cfg.Work == Script:
		_, err = pyhost.Call[any](ctx, t.in, "_pyhost_load:script", []byte(cfg.Script))
	case !t.bare:
		_, err = pyhost.Call[any](ctx, t.in, "_pyhost_load:"+string(cfg.Work))
	default:
		err = pyhost.Do(ctx, t.in, func(th *pyhost.Thread) (err error) {
			if cfg.Work == Sleeping {
				return th.AllowThreads(ctx, func() error { <-ctx.Done(); return nil })
			}
			for ; err == nil; t.turns.Add(1) {
				err = th.Checkpoint(ctx)
			}
			return err
		})
	}
	if err == nil || ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("loadtest: the work failed: %w", err)
}

// odometer is the work's turns so far, and the time of reading them in seconds.
type odometer [2]float64

func (t *target) read(ctx context.Context) (odometer, error) {
	if t.bare {
		return odometer{float64(t.turns.Load()), time.Since(epoch).Seconds()}, nil
	}
	th, err := t.in.Ensure(ctx) // the interpreter's own threads are taken
	if err != nil {
		return odometer{}, err
	}
	reading, err := pyhost.Call[odometer](ctx, th, "_pyhost_load:progress")
	return reading, errors.Join(err, th.Release())
}

var epoch = time.Now()

// speed returns the turns a second that the work made while during ran, or 0
// if they could not be read.
func speed(ctx context.Context, targets []*target, during func()) (perSecond float64) {
	readAll := func() []odometer {
		ctx, cancel := context.WithTimeout(ctx, stallAfter)
		defer cancel()
		readings := make([]odometer, len(targets))
		for i, t := range targets {
			var err error
			if readings[i], err = t.read(ctx); err != nil {
				return nil
			}
		}
		return readings
	}
	before := readAll()
	during()
	after := readAll()
	for i := range min(len(before), len(after)) {
		perSecond += (after[i][0] - before[i][0]) / (after[i][1] - before[i][1])
	}
	return perSecond
}
