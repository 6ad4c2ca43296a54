package telemetry

import (
	"math"
	"sync/atomic"
	"time"
)

// Timing an event costs more than a short call does. So a sampler lets every
// event be timed up to about windowEvents in each window, and beyond that a share.
const (
	window       = 100 * time.Millisecond
	windowEvents = 1024
	// lull is the gap between two timed events that shows a flood to be over.
	lull = 10 * time.Millisecond
	// leastShare keeps what follows a flood from going unseen for long.
	leastShare = 1.0 / 2048
)

var epoch = time.Now()

// Instant is a reading of the clock, or 0 for an event that is not timed. It is a plain value.
type Instant time.Duration

func now() Instant { return Instant(max(time.Since(epoch), 1)) }

// sampler counts events, and picks those to time. Its zero value picks all.
type sampler struct {
	_ [64]byte
	// skipped is the share that is not timed, of 1<<64.
	count, skipped atomic.Uint64
	_              [64]byte

	timed       atomic.Uint64
	start, last atomic.Int64 // of the window, and the last timed event
}

// pick counts n events. Multiples of the golden ratio are spread evenly, and in
// step with no pattern of calls.
func (s *sampler) pick(n uint64) bool { return s.count.Add(n)*0x9e3779b97f4a7c15 >= s.skipped.Load() }

// stamp is for an event that was picked.
func (s *sampler) stamp() Instant {
	t := now()
	if time.Duration(int64(t)-s.last.Swap(int64(t))) > lull {
		s.skipped.Store(0)
		s.timed.Store(0)
		s.start.Store(int64(t))
	} else if s.timed.Add(1)%windowEvents == 0 {
		share := 1 - float64(s.skipped.Load())/math.MaxUint64
		share *= float64(int64(t)-s.start.Swap(int64(t))) / float64(window)
		s.skipped.Store(uint64((1 - min(max(share, leastShare), 1)) * math.MaxUint64))
	}
	return t
}

// rest ends a flood that is over, where no event has come to show that.
func (s *sampler) rest() {
	if time.Duration(int64(now())-s.last.Load()) > lull {
		s.skipped.Store(0)
	}
}
