package loadtest

import (
	"errors"
	"fmt"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Report is what a run measured. Durations are nanoseconds in JSON. Any
// goroutine may read it.
type Report struct {
	// Queue is "pyhost" or "cpython".
	Queue string `json:"queue"`
	// Rate is the one asked for, or 0 for a closed loop.
	Rate float64 `json:"rate"`

	// Producers count what is accepted and refused, and the calls count
	// themselves. None of the figures comes from the queue.
	Accepted   int64 `json:"accepted"`
	Refused    int64 `json:"refused"`
	Executed   int64 `json:"executed"`
	Lost       int64 `json:"lost"`
	Duplicated int64 `json:"duplicated"`
	Reordered  int64 `json:"reordered"`
	// Failed counts the payload's errors.
	Failed int64 `json:"failed"`

	// Elapsed runs until the last call, and Throughput is calls a second over that.
	Elapsed    time.Duration `json:"elapsed_ns"`
	Throughput float64       `json:"throughput"`
	// Latency is from when a call was due until it started.
	Latency Latency `json:"latency_ns"`
	// Slowdown is how many times slower the work ran than without load, or 0 if
	// it has no turns to count.
	Slowdown float64 `json:"slowdown"`

	// Stalled is set if the run was ended because no call had run for a while.
	Stalled bool `json:"stalled"`
	// Interrupted is set if the run was ended by its context.
	Interrupted bool `json:"interrupted"`

	Timeline  []Sample                `json:"timeline"`
	Histogram *hdrhistogram.Histogram `json:"-"`
}

// Latency is the usual percentiles, to three digits. It is a plain value.
type Latency struct {
	P50   time.Duration `json:"p50"`
	P90   time.Duration `json:"p90"`
	P99   time.Duration `json:"p99"`
	P999  time.Duration `json:"p99.9"`
	P9999 time.Duration `json:"p99.99"`
	Max   time.Duration `json:"max"`
}

func latencyOf(h *hdrhistogram.Histogram) Latency {
	at := func(percentile float64) time.Duration { return time.Duration(h.ValueAtPercentile(percentile)) }
	return Latency{at(50), at(90), at(99), at(99.9), at(99.99), time.Duration(h.Max())}
}

// Sample is the totals at one moment of a run. It is a plain value.
type Sample struct {
	Elapsed  time.Duration `json:"elapsed_ns"`
	Accepted int64         `json:"accepted"`
	Executed int64         `json:"executed"`
}

// Limits are what a run must keep to. A zero field sets no limit. They are a plain value.
type Limits struct {
	P99, P999   time.Duration
	Throughput  float64 // the least
	Slowdown    float64
	NoneRefused bool
}

// Check returns an error that lists the limits broken. A call that was lost,
// duplicated, reordered or failed always breaks one, and so does a stall.
func (r *Report) Check(l Limits) error {
	var broken []error
	limit := func(exceeded bool, format string, args ...any) {
		if exceeded {
			broken = append(broken, fmt.Errorf(format, args...))
		}
	}
	limit(r.Lost != 0, "%d calls were lost", r.Lost)
	limit(r.Duplicated > 0, "%d calls ran more than once", r.Duplicated)
	limit(r.Reordered > 0, "%d calls ran out of order", r.Reordered)
	limit(r.Failed > 0, "%d calls failed", r.Failed)
	limit(r.Stalled, "the queue stalled")
	limit(l.NoneRefused && r.Refused > 0, "%d calls were refused", r.Refused)
	limit(l.P99 > 0 && r.Latency.P99 > l.P99, "p99 is %v, over %v", r.Latency.P99, l.P99)
	limit(l.P999 > 0 && r.Latency.P999 > l.P999, "p99.9 is %v, over %v", r.Latency.P999, l.P999)
	limit(r.Throughput < l.Throughput, "the throughput is %.0f calls a second, under %.0f", r.Throughput, l.Throughput)
	limit(l.Slowdown > 0 && r.Slowdown > l.Slowdown, "the work ran %.2f times slower, over %g", r.Slowdown, l.Slowdown)
	return errors.Join(broken...)
}
