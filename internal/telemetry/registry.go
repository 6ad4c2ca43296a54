// Package telemetry reports a runtime's work to OpenTelemetry. Any goroutine may
// use it. A nil Registry gives nil Meters, which is all that it costs when off.
package telemetry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
)

const (
	scope = "github.com/pyhost/pyhost"

	interpreterKey = attribute.Key("pyhost.interpreter")
	poolKey        = attribute.Key("pyhost.pool")
)

// Registry has the instruments and the open Meters of one runtime.
type Registry struct {
	instruments
	tracer     trace.Tracer // nil if calls are not traced
	unregister func() error

	mu     sync.Mutex
	meters map[*Meter]struct{}
	// taken says which default names are in use, for each pool's members, for
	// other interpreters and for pools.
	taken map[numbering][]bool
}

type numbering struct {
	key  attribute.Key
	pool *Meter
}

// New returns nil if both providers are.
func New(metrics metric.MeterProvider, traces trace.TracerProvider) (*Registry, error) {
	if metrics == nil && traces == nil {
		return nil, nil
	}
	r := &Registry{meters: map[*Meter]struct{}{}, taken: map[numbering][]bool{}}
	if traces != nil {
		r.tracer = traces.Tracer(scope)
	}
	if metrics == nil {
		metrics = noop.NewMeterProvider()
	}
	meter := metrics.Meter(scope)
	made := r.make(meter)
	registration, err := meter.RegisterCallback(r.collect, r.observables()...)
	if err = errors.Join(made, err); err != nil {
		if registration != nil {
			_ = registration.Unregister()
		}
		return nil, fmt.Errorf("pyhost: Config.MeterProvider: %w", err)
	}
	r.unregister = registration.Unregister
	return r, nil
}

// Pool returns a pool's Meter. An empty name stands for the lowest number that is free.
func (r *Registry) Pool(name string) *Meter { return r.open(numbering{poolKey, nil}, name) }

// Interpreter is Pool for an interpreter, which belongs to pool unless that is nil.
func (r *Registry) Interpreter(pool *Meter, name string) *Meter {
	return r.open(numbering{interpreterKey, pool}, name)
}

// open reuses numbers, because a provider keeps each series that it has ever seen.
func (r *Registry) open(among numbering, name string) *Meter {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.prune()
	m := &Meter{registry: r, among: among, number: -1}
	if name == "" {
		taken := r.taken[among]
		if m.number = slices.Index(taken, false); m.number < 0 {
			m.number, taken = len(taken), append(taken, false)
		}
		taken[m.number], r.taken[among], name = true, taken, strconv.Itoa(m.number+1)
	}
	m.labels = []attribute.KeyValue{among.key.String(name)}
	if among.pool != nil {
		m.labels = append(m.labels, among.pool.labels...)
	}
	m.set = attribute.NewSet(slices.Clone(m.labels)...)
	m.recording = []metric.RecordOption{metric.WithAttributeSet(m.set)}
	r.meters[m] = struct{}{}
	return m
}

// prune forgets the Meters whose subjects have ended, which frees their numbers. It needs mu.
func (r *Registry) prune() {
	for m := range r.meters {
		if !m.over() {
			continue
		}
		m.flush()
		delete(r.meters, m)
		if taken := r.taken[m.among]; m.number >= 0 {
			if taken[m.number] = false; !slices.Contains(taken, true) {
				delete(r.taken, m.among)
			}
		}
	}
}

func (r *Registry) all() []*Meter {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.prune()
	return slices.Collect(maps.Keys(r.meters))
}

// collect waits for no thread and no GIL.
func (r *Registry) collect(_ context.Context, o metric.Observer) error {
	type series struct {
		gauge  metric.Int64Observable
		labels attribute.Distinct
	}
	sums, sets := map[series]int64{}, map[attribute.Distinct]attribute.Set{}
	for _, m := range r.all() {
		m.flush()
		m.observe(func(gauge metric.Int64Observable, n int64, set attribute.Set) {
			sums[series{gauge, set.Equivalent()}] += n // interpreters may share a name
			sets[set.Equivalent()] = set
		})
	}
	for s, n := range sums {
		o.ObserveInt64(s.gauge, n, metric.WithAttributeSet(sets[s.labels]))
	}
	return nil
}

// Close hands over the last counts, and lets go of the provider. It may be called again.
func (r *Registry) Close() {
	if r == nil {
		return
	}
	for _, m := range r.all() {
		m.flush()
	}
	_ = r.unregister() // a provider that has shut down has let go already
}
