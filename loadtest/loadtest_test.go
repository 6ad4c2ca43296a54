package loadtest

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, engine pyhost.Engine) *pyhost.Runtime {
	rt, err := pyhost.Start(t.Context(), pyhost.Config{Engine: engine})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close(context.Background())) })
	return rt
}

func mustRun(t *testing.T, rt *pyhost.Runtime, cfg Config) *Report {
	t.Helper()
	report, err := Run(t.Context(), rt, cfg)
	require.NoError(t, err)
	return report
}

func TestNothingIsLostDuplicatedOrReordered(t *testing.T) {
	for _, engine := range []pyhost.Engine{pyhost.CPython, pyhost.Bare} {
		rt := start(t, engine)
		configs := []Config{
			{Calls: 300_000, Producers: 1000},
			{Calls: 20_001, Producers: 7, Batch: 100, Capacity: 30, Interpreters: 2, Threads: 2},
			{Calls: 5000, Work: Idle},
			{Calls: 5000, Work: Sleeping},
			{Calls: 500, Rate: 5000, Producers: 3},
		}
		if engine == pyhost.CPython {
			configs = append(configs, Config{Calls: 5000, Producers: 3, Native: true}, Config{Calls: 5000, Script: "sum(range(100)); exit()"})
		}
		for i, cfg := range configs {
			report, name := mustRun(t, rt, cfg), fmt.Sprint("engine ", engine, ", run ", i)
			assert.NoError(t, report.Check(Limits{NoneRefused: !cfg.Native}), name)
			assert.Equal(t, []int64{cfg.Calls, cfg.Calls, cfg.Calls}, []int64{report.Accepted, report.Executed, report.Histogram.TotalCount()}, name)
			assert.Equal(t, cfg.Work == "", report.Slowdown > 0, name)
		}
	}
}

func TestAFaultyQueueIsFoundOut(t *testing.T) {
	rt := start(t, pyhost.Bare)
	var held []pyhost.PendingCall
	for want, c := range map[string]struct {
		fault  func(pyhost.PendingCall) []pyhost.PendingCall
		counts [3]int64
	}{
		"10 calls were lost":          {func(pyhost.PendingCall) []pyhost.PendingCall { return nil }, [3]int64{10, 0, 0}},
		"10 calls ran more than once": {func(c pyhost.PendingCall) []pyhost.PendingCall { return []pyhost.PendingCall{c, c} }, [3]int64{0, 10, 0}},
		"5 calls ran out of order": {func(c pyhost.PendingCall) (now []pyhost.PendingCall) {
			if held == nil {
				held = append(held, c)
				return nil
			}
			now, held = append(held, c), nil //nolint:gocritic // handed over
			return now
		}, [3]int64{0, 0, 5}},
		// The totals agree here, so only the numbers show it.
		"5 calls were lost\n5 calls ran more than once": {func(c pyhost.PendingCall) []pyhost.PendingCall {
			if held == nil {
				held = append(held, c)
				return nil
			}
			held = nil
			return []pyhost.PendingCall{c, c}
		}, [3]int64{5, 5, 0}},
	} {
		n := 0
		report := mustRun(t, rt, Config{Calls: 1000, Work: Idle, wrap: func(call pyhost.PendingCall) []pyhost.PendingCall {
			if n++; n%100 == 0 {
				return c.fault(call)
			}
			return []pyhost.PendingCall{call}
		}})
		assert.Equal(t, c.counts, [3]int64{report.Lost, report.Duplicated, report.Reordered})
		assert.ErrorContains(t, report.Check(Limits{}), want)
	}
}

func TestAFixedRateCountsLatencyFromWhenACallWasDue(t *testing.T) {
	// Call n is due after n µs, but starts after at least n ms.
	report := mustRun(t, start(t, pyhost.Bare), Config{Calls: 100, Rate: 1e6, Cost: time.Millisecond, Capacity: 1, Work: Idle})
	assert.Greater(t, report.Latency.P50, 45*time.Millisecond)
	assert.ErrorContains(t, report.Check(Limits{P99: 50 * time.Millisecond}), "p99 is")
}

func TestRefusalsAndFailuresAreCounted(t *testing.T) {
	report := mustRun(t, start(t, pyhost.Bare), Config{
		Calls: 1000, NoWait: true, Capacity: 2, Cost: 20 * time.Millisecond, Work: Idle,
		Payload: func(*pyhost.Thread) error { return assert.AnError },
	})
	assert.Positive(t, report.Refused)
	assert.Equal(t, []int64{1000, report.Accepted, 0}, []int64{report.Accepted + report.Refused, report.Failed, report.Lost})
}

func TestCPythonsOwnQueueStallsWhenIdle(t *testing.T) {
	report := mustRun(t, start(t, pyhost.CPython), Config{Calls: 1000, Native: true, Work: Idle})
	assert.True(t, report.Stalled)
	assert.LessOrEqual(t, report.Accepted, int64(300))
}

func TestMemoryIsFlatWhenProducersOutrunTheInterpreter(t *testing.T) {
	var early, late runtime.MemStats
	ran := 0
	report := mustRun(t, start(t, pyhost.Bare), Config{
		Calls: 400_000, Producers: 50, Cost: time.Microsecond, Work: Idle,
		Payload: func(*pyhost.Thread) error {
			ran++
			if stats := map[int]*runtime.MemStats{50_000: &early, 350_000: &late}[ran]; stats != nil {
				runtime.GC()
				runtime.ReadMemStats(stats)
			}
			return nil
		},
	})
	for _, s := range report.Timeline {
		assert.Less(t, s.Accepted-s.Executed, int64(4*8192)) // the two are not read at the same instant
	}
	assert.InDelta(t, early.HeapAlloc, late.HeapAlloc, 2<<20)
}

func TestAnEndedContextStillGivesAReport(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	report, err := Run(ctx, start(t, pyhost.Bare), Config{Duration: time.Hour, Progress: func(s Sample) {
		if s.Executed > 0 {
			cancel()
		}
	}})
	require.NoError(t, err)
	assert.True(t, report.Interrupted)
	assert.Positive(t, report.Executed)
	assert.NoError(t, report.Check(Limits{}))
}

func TestSweepStopsAtSaturation(t *testing.T) {
	curve, err := Sweep(t.Context(), start(t, pyhost.Bare), Config{Work: Idle, Cost: time.Millisecond, Duration: 100 * time.Millisecond}, 2000)
	require.NoError(t, err)
	last := curve.Steps[len(curve.Steps)-1]
	assert.Less(t, last.Throughput, last.Rate)
	assert.Less(t, curve.Saturation, 1050.0, "a call takes a millisecond")
}

func TestNonsenseIsRefused(t *testing.T) {
	bare := start(t, pyhost.Bare)
	for _, cfg := range []Config{
		{Producers: -1}, {Interpreters: 3, Producers: 2}, {Threads: 1 << 20}, {Batch: 1 << 30}, {Capacity: -1}, {Calls: -1},
		{Rate: math.NaN()}, {Rate: -1}, {Work: "dancing"}, {Work: Script}, {NoWait: true, Batch: 2}, {Native: true}, {Script: "pass"},
	} {
		_, err := Run(t.Context(), bare, cfg)
		assert.ErrorIs(t, err, ErrConfig, "%+v", cfg)
	}
	_, err := Run(t.Context(), start(t, pyhost.CPython), Config{Script: "1/0", Duration: time.Hour})
	assert.ErrorContains(t, err, "ZeroDivisionError")
}

func TestInterruptedRunDoesNotWaitForAFullQueue(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	paid := 0
	report, err := Run(ctx, start(t, pyhost.Bare), Config{
		Work: Idle, Cost: 10 * time.Millisecond, Progress: func(Sample) { interrupt() },
		Payload: func(*pyhost.Thread) error { paid++; return nil },
	})
	require.NoError(t, err)
	assert.Zero(t, report.Lost)
	assert.Less(t, int64(paid), report.Executed)
}

func TestStallInsideABatchIsSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stall sync.Once
		report := mustRun(t, start(t, pyhost.Bare), Config{
			Work: Idle, Batch: 100, Capacity: 10, Calls: 100,
			Payload: func(*pyhost.Thread) error {
				stall.Do(func() { <-time.After(2 * stallAfter) })
				return nil
			},
		})
		assert.True(t, report.Stalled)
	})
}
