package actors

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	lingerFor  = 150 * time.Microsecond
	spinFor    = 20 * time.Microsecond
	spinBatch  = 256
	maxBackoff = 1024
	maxYields  = 64
)

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

func spinUntil(limit time.Duration, ready func() bool, between func()) bool {
	var start time.Duration
	for first := true; ; first = false {
		for range spinBatch {
			if ready() {
				return true
			}
		}
		between()
		t := now()
		if first {
			start = t
		} else if t == start || t-start > limit {
			return false
		}
	}
}

type backoff struct {
	skip, penalty, wins atomic.Int32
}

func (b *backoff) try() bool { return b.skip.Load() <= 0 || b.skip.Add(-1) <= 0 }

func (b *backoff) record(won bool) {
	switch penalty := b.penalty.Load(); {
	case !won:
		b.wins.Store(0)
		b.skip.Store(penalty)
		b.penalty.Store(min(2*penalty+1, maxBackoff))
	case penalty > 0 && b.wins.Add(1) >= 16:
		b.penalty.Store(0)
	}
}

type pace struct {
	lingering    atomic.Int32
	_            cacheLine
	crowdedUntil atomic.Int64
	yields       atomic.Int64
}

func (p *pace) yield() bool {
	start := now()
	if start < time.Duration(p.crowdedUntil.Load()) {
		return false
	}
	before := p.yields.Add(1)
	runtime.Gosched()
	end := now()
	if lost := end - start - time.Duration(p.yields.Load()-before)*5*time.Microsecond; lost > 2*time.Millisecond {
		p.crowdedUntil.Store(int64(end + min(20*lost, time.Second)))
	}
	return true
}

type linger struct {
	token bool
	backoff
}

func (l *linger) stop(q *Queue) {
	if l.token {
		l.token = false
		q.hot.Add(-1)
		q.pace.lingering.Add(-1)
	}
}

func (l *linger) spin(q *Queue, w Worker) bool {
	if !l.token {
		if !l.try() {
			return false
		}
		if int(q.pace.lingering.Add(1)) > runtime.GOMAXPROCS(0)/2 {
			q.pace.lingering.Add(-1)
			return false
		}
		l.token = true
		q.hot.Add(1)
	}
	won := spinUntil(lingerFor, q.ring.ready, func() { w.Idle(false) })
	l.record(won)
	if !won {
		l.stop(q)
	}
	return won
}

type callers struct {
	waiting atomic.Int32
	calls   atomic.Uint32
	backoff
}

func (c *callers) spin(q *Queue, s *Slot, waiting int32) bool {
	crowd := waiting > 1 || c.calls.Add(1)%1024 == 0
	if q.asleep() {
		if crowd {
			q.pace.yield()
		}
		q.nudge()
		return false
	}
	if q.hot.Load() == 0 || !c.try() {
		return false
	}
	won := false
	if crowd {
		for i := 0; i < maxYields && !won && q.pace.yield(); i++ {
			won = s.done()
		}
	}
	won = won || spinUntil(spinFor, s.done, func() {})
	c.record(won)
	return won
}
