package loadtest

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/internal/cpython"
)

const (
	sampleEvery  = 100 * time.Millisecond
	maxSamples   = 2000
	calibrateFor = 200 * time.Millisecond
	// stallAfter is how long accepted calls may wait with none running.
	stallAfter = 2 * time.Second
	// drainFor is how long an interrupted run goes on timing the calls in its queues.
	drainFor = time.Second
	closeFor = 10 * time.Second
)

type run struct {
	cfg       *Config
	targets   []*target
	producers []*producer
	start     time.Time
	failed    atomic.Int64
	// hurry makes the calls that are left of an interrupted run skip their work.
	hurry  atomic.Bool
	report Report
}

func (r *run) now() time.Duration { return time.Since(r.start) }

// Run makes interpreters in rt, puts them under load and closes them. If ctx
// ends during the load, it reports what was measured until then. The error is
// for a run that could not be made; [Report.Check] judges the queue.
// Any goroutine may call it.
func Run(ctx context.Context, rt *pyhost.Runtime, cfg Config) (*Report, error) {
	cfg, err := cfg.resolve(rt.Engine())
	if err != nil {
		return nil, err
	}
	r := &run{cfg: &cfg, report: Report{Queue: "pyhost", Rate: cfg.Rate, Histogram: newHistogram()}}
	if err = r.prepare(ctx, rt); err == nil {
		err = r.underWork(ctx)
	}
	// Only now is a call that has not run lost: closing runs what is left.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeFor)
	defer cancel()
	for _, t := range r.targets {
		if closeErr := t.in.Close(closing); !errors.Is(closeErr, pyhost.ErrStuck) && closing.Err() == nil {
			err = errors.Join(err, closeErr) // otherwise the report shows the harm
		}
	}
	if err != nil {
		return nil, err
	}
	r.report.Interrupted = ctx.Err() != nil
	return r.conclude(), nil
}

func (r *run) prepare(ctx context.Context, rt *pyhost.Runtime) error {
	pending := pyhost.PendingConfig{Capacity: r.cfg.Capacity, OnError: func(err error) {
		if !errors.Is(err, pyhost.ErrNotRun) { // those show as lost
			r.failed.Add(1)
		}
	}}
	for range r.cfg.Interpreters {
		in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: r.cfg.Setup, Threads: r.cfg.Threads, Pending: pending})
		if err != nil {
			return err
		}
		t := &target{in: in, bare: rt.Engine() == pyhost.Bare, ledger: ledger{latency: newHistogram()}}
		r.targets = append(r.targets, t)
		if err := t.install(ctx); err != nil {
			return err
		}
	}
	for i := range r.cfg.Producers {
		p := &producer{run: r, index: i, target: r.targets[i%len(r.targets)]}
		r.producers = append(r.producers, p)
		if r.cfg.Native {
			var err error
			if p.addNative, err = cpython.NativeQueue(p.target.in.ID(), r.executeNative); err != nil {
				return err
			}
			p.nativeDue, r.report.Queue = new([512]atomic.Int64), "cpython"
		}
	}
	return nil
}

// underWork applies the load while the interpreters do their work.
func (r *run) underWork(ctx context.Context) (err error) {
	// The work outlasts ctx, so that the calls in the queue can still be timed.
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	workers, working := errgroup.WithContext(working)
	for _, t := range r.targets {
		for range r.cfg.Threads {
			workers.Go(func() error { return t.work(working, r.cfg) })
		}
	}
	loading, stopLoad := context.WithCancel(ctx)
	defer context.AfterFunc(working, stopLoad)()
	load := func() { err = r.load(loading) }
	if r.cfg.Work == Busy || r.cfg.Work == Script {
		alone := speed(working, r.targets, func() { sleep(loading, calibrateFor) })
		if loaded := speed(working, r.targets, load); loaded > 0 {
			r.report.Slowdown = alone / loaded
		}
	} else {
		load()
	}
	stopWork()
	stopLoad()
	return errors.Join(workers.Wait(), err)
}

// load runs the producers, and returns once their calls have run or have stalled.
func (r *run) load(ctx context.Context) error {
	producing, stop := context.WithCancel(ctx)
	defer stop()
	producers, producing := errgroup.WithContext(producing)
	r.start = time.Now()
	for _, p := range r.producers {
		producers.Go(func() error { return p.produce(producing) })
	}
	var err error
	produced := make(chan struct{})
	go func() {
		err = producers.Wait()
		close(produced)
	}()

	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	var lastProgress, lastLoaded Sample
	for waiting := produced; ; {
		select {
		case <-waiting:
			waiting = nil
			ticker.Reset(time.Millisecond) // the end of the load is also that of the work's timing
		case <-ticker.C:
		}
		s := r.sample()
		if ctx.Err() == nil {
			lastLoaded = s
		}
		r.hurry.Store(s.Elapsed-lastLoaded.Elapsed > drainFor)
		drained := s.Executed >= s.Accepted && !slices.ContainsFunc(r.producers, func(p *producer) bool { return p.inBatch.Load() })
		if drained || s.Executed > lastProgress.Executed {
			lastProgress = s
		}
		r.report.Stalled = s.Elapsed-lastProgress.Elapsed > stallAfter+r.cfg.Cost
		if r.report.Stalled || (drained && waiting == nil) {
			r.note(s, true)
			stop()
			<-produced
			return err
		}
		r.note(s, false)
	}
}

func (r *run) sample() Sample {
	s := Sample{Elapsed: r.now()}
	for _, t := range r.targets {
		s.Executed += t.ledger.count()
	}
	for _, p := range r.producers {
		s.Accepted += p.accepted.Load()
	}
	return s
}

// note keeps the timeline within maxSamples by thinning it.
func (r *run) note(s Sample, final bool) {
	timeline := r.report.Timeline
	if n := len(timeline); n > 0 && !final && s.Elapsed-timeline[n-1].Elapsed < sampleEvery/2 {
		return
	}
	if len(timeline) == maxSamples {
		for i := range maxSamples / 2 {
			timeline[i] = timeline[2*i+1]
		}
		timeline = timeline[:maxSamples/2]
	}
	timeline = append(timeline, s)
	r.report.Timeline = timeline
	if r.cfg.Progress != nil {
		r.cfg.Progress(s)
	}
}

func (r *run) conclude() *Report {
	report := r.report
	for _, t := range r.targets {
		t.ledger.addTo(&report)
	}
	for _, p := range r.producers {
		report.Accepted += p.accepted.Load()
		report.Refused += p.refused.Load()
	}
	report.Failed = r.failed.Load()
	report.Lost = report.Accepted - (report.Executed - report.Duplicated)
	report.Latency = latencyOf(report.Histogram)
	if report.Elapsed > 0 {
		report.Throughput = float64(report.Executed) / report.Elapsed.Seconds()
	}
	return &report
}
