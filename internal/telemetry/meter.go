package telemetry

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// Meter reports for one interpreter or pool. What is frequent it counts by itself,
// and hands over when the provider collects.
type Meter struct {
	registry  *Registry
	among     numbering
	number    int // -1 if it has a name
	labels    []attribute.KeyValue
	set       attribute.Set
	recording []metric.RecordOption
	subject   atomic.Pointer[subject]

	calls, grants, pending sampler

	mu                                     sync.Mutex
	callsTold, pendingTold, lost, recycled int64
}

// Reading is the state of an interpreter or pool at one moment. It is a plain value.
type Reading struct {
	Queued int

	// These are for an interpreter. Memory is negative if it is not known.
	PendingQueued int
	Memory        int64

	// These are for a pool. Members counts them by state.
	Members        map[string]int
	Lost, Recycled int
}

// Observe has read, which must not wait, called at each collection until ended is closed. m may be nil.
func (m *Meter) Observe(read func() Reading, ended <-chan struct{}) {
	if m != nil {
		m.subject.Store(&subject{read, ended})
	}
}

type subject struct {
	read  func() Reading
	ended <-chan struct{}
}

func (m *Meter) over() bool {
	s := m.subject.Load()
	if s == nil {
		return false
	}
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// GILWanted returns when the wait for a GIL began. m may be nil.
func (m *Meter) GILWanted() Instant {
	if m == nil || !m.grants.pick(1) {
		return 0
	}
	return m.grants.stamp()
}

// PendingAccepted counts n pending calls, and returns the time for one of them.
func (m *Meter) PendingAccepted(n int) Instant {
	if !m.pending.pick(uint64(n)) {
		return 0
	}
	return m.pending.stamp()
}

// Record reports a duration that ends now, and returns that time. since is not 0. m may be nil.
func (m *Meter) Record(ctx context.Context, what Duration, since Instant) Instant {
	if m == nil {
		return 0
	}
	t := now()
	m.registry.durations[what].Record(ctx, time.Duration(t-since).Seconds(), m.recording...)
	return t
}

func (m *Meter) with(label attribute.KeyValue) attribute.Set {
	return attribute.NewSet(append(slices.Clone(m.labels), label)...)
}

func (m *Meter) isPool() bool { return m.among.key == poolKey }

// flush hands over what has been counted since the last one.
func (m *Meter) flush() {
	m.mu.Lock()
	defer m.mu.Unlock()
	tell := func(counter metric.Int64Counter, told *int64, total int64, set attribute.Set) {
		counter.Add(context.Background(), max(total-*told, 0), metric.WithAttributeSet(set)) // 0 too, so that a first event shows as a rise
		*told = max(total, *told)
	}
	r := m.registry
	tell(r.calls, &m.callsTold, int64(m.calls.count.Load()), m.set)
	if s := m.subject.Load(); !m.isPool() {
		tell(r.pendingCalls, &m.pendingTold, int64(m.pending.count.Load()), m.set)
	} else if s != nil {
		const reason = attribute.Key("pyhost.restart.reason")
		pool := s.read()
		tell(r.restarts, &m.lost, int64(pool.Lost), m.with(reason.String("lost")))
		tell(r.restarts, &m.recycled, int64(pool.Recycled), m.with(reason.String("recycled")))
	}
	m.calls.rest()
	m.grants.rest()
	m.pending.rest()
}

func (m *Meter) observe(report func(metric.Int64Observable, int64, attribute.Set)) {
	s := m.subject.Load()
	if s == nil {
		return
	}
	r, reading := m.registry, s.read()
	report(r.queued, int64(reading.Queued), m.set)
	for state, n := range reading.Members {
		report(r.members, int64(n), m.with(attribute.String("pyhost.interpreter.state", state)))
	}
	if !m.isPool() {
		report(r.pendingQueued, int64(reading.PendingQueued), m.set)
		if reading.Memory >= 0 {
			report(r.memory, reading.Memory, m.set)
		}
	}
}
