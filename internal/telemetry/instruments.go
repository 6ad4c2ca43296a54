package telemetry

import (
	"errors"

	"go.opentelemetry.io/otel/metric"
)

type instruments struct {
	calls, failures, pendingCalls, restarts metric.Int64Counter
	durations                               [kindsOfDuration]metric.Float64Histogram

	queued, pendingQueued, memory, members metric.Int64ObservableUpDownCounter
}

// Duration is something that is timed. It is a plain value.
type Duration int

// The durations.
const (
	callDuration Duration = iota
	QueueWait
	GILWait
	GILHold
	PendingLatency
	kindsOfDuration
)

// buckets are in seconds. The usual ones begin where most calls are long over.
var buckets = []float64{
	1e-6, 2.5e-6, 5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3,
	0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30,
}

func (i *instruments) make(meter metric.Meter) (errs error) {
	counter := func(name, unit, about string) metric.Int64Counter {
		made, err := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(about))
		errs = errors.Join(errs, err)
		return made
	}
	histogram := func(name, about string) metric.Float64Histogram {
		made, err := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(about), metric.WithExplicitBucketBoundaries(buckets...))
		errs = errors.Join(errs, err)
		return made
	}
	level := func(name, unit, about string) metric.Int64ObservableUpDownCounter {
		made, err := meter.Int64ObservableUpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(about))
		errs = errors.Join(errs, err)
		return made
	}
	*i = instruments{
		calls:        counter("pyhost.calls", "{call}", "Calls made"),
		failures:     counter("pyhost.errors", "{call}", "Calls that returned an error"),
		pendingCalls: counter("pyhost.pending.calls", "{call}", "Pending calls accepted"),
		restarts:     counter("pyhost.pool.restarts", "{interpreter}", "Interpreters that a pool has had to replace"),
		durations: [...]metric.Float64Histogram{
			callDuration:   histogram("pyhost.call.duration", "Time of a call, as its caller sees it"),
			QueueWait:      histogram("pyhost.queue.wait", "Time from a call to its start on a thread"),
			GILWait:        histogram("pyhost.gil.wait", "Time from asking for the GIL to having it"),
			GILHold:        histogram("pyhost.gil.hold", "Time from having the GIL to giving it back"),
			PendingLatency: histogram("pyhost.pending.latency", "Time from accepting a pending call to its start"),
		},
		queued:        level("pyhost.queue.depth", "{call}", "Calls that wait for a thread"),
		pendingQueued: level("pyhost.pending.depth", "{call}", "Pending calls that are accepted and not over"),
		memory:        level("pyhost.memory.usage", "By", "Memory of an interpreter"),
		members:       level("pyhost.pool.interpreters", "{interpreter}", "Interpreters of a pool"),
	}
	return errs
}

func (i *instruments) observables() []metric.Observable {
	return []metric.Observable{i.queued, i.pendingQueued, i.memory, i.members}
}
