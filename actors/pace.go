package actors

// Parking a locked goroutine and waking it again costs about 40 µs, a hundred
// times a short call. So workers and callers wait actively for a moment, but
// only while that has been paying off and nobody else needs the core.

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// spinFor bounds an active wait. It covers the wake-up of the other side.
	spinFor = 100 * time.Microsecond
	// maxYields bounds the wait of a caller that shares its core with others.
	maxYields = 32
	// mostCompany is the most callers whose requests a worker waits for, and perCaller how long for each.
	mostCompany, perCaller = 64, 100 * time.Nanosecond
	// yieldEvery is how many calls a lone caller makes before it looks for company.
	yieldEvery = 128
	// maxBackoff is the most waits that go by between two attempts at spinning.
	maxBackoff = 128
)

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

// spinUntil polls ready for up to spinFor, calling between now and then.
func spinUntil(ready func() bool, between func()) bool {
	var start time.Duration
	for first := true; ; first = false {
		for range 256 {
			if ready() {
				return true
			}
		}
		between()
		// A clock that stands still, as in testing/synctest, ends the spin too.
		if t := now(); first {
			start = t
		} else if t == start || t-start > spinFor {
			return false
		}
	}
}

// backoff skips exponentially more attempts after each failure in a row.
type backoff struct {
	skip, penalty, wins atomic.Int32
}

func (b *backoff) try() bool { return b.skip.Load() <= 0 || b.skip.Add(-1) <= 0 }

func (b *backoff) record(won bool) {
	const winsToForgive = 16
	switch penalty := b.penalty.Load(); {
	case !won:
		b.wins.Store(0)
		b.skip.Store(penalty)
		b.penalty.Store(min(2*penalty+1, maxBackoff))
	case penalty > 0 && b.wins.Add(1) >= winsToForgive:
		b.penalty.Store(0)
	}
}

// Eager is an active wait between two goroutines that take turns. One goroutine
// uses it at a time, and its zero value is ready.
type Eager struct{ backoff }

// Spin waits a moment for ready, unless that has not been paying off.
func (e *Eager) Spin(ready func() bool) {
	if e.try() {
		e.record(spinUntil(ready, func() {}))
	}
}

// pace is what a system has learnt about the Go scheduler's load.
type pace struct {
	// lingering counts the workers that spin. Each needs a second core for its callers.
	lingering atomic.Int32
	_         cacheLine
	// crowdedUntil is 0, or the time until which nobody yields or spins.
	crowdedUntil atomic.Int64
	crowdedLast  atomic.Int64 // the length of the last such period
	crowdedEnd   atomic.Int64 // and when it was due to end
}

func (p *pace) crowded() bool {
	until := p.crowdedUntil.Load()
	if until != 0 && int64(now()) >= until {
		p.crowdedUntil.CompareAndSwap(until, 0)
	}
	return until != 0
}

func (p *pace) noCoreFree() bool { return p.crowded() || runtime.GOMAXPROCS(0) == 1 }

// yield lets other goroutines run, unless that has been costly: one that
// computes keeps the core for 10 ms, where another caller needs it for 1 µs.
func (q *Queue) yield(timed bool) bool {
	const perRequest, tolerated = 4 * time.Microsecond, 2 * time.Millisecond
	p := q.pace
	if p.crowded() {
		return false
	}
	if !timed {
		runtime.Gosched()
		return true
	}
	start, queued := now(), q.pushed()
	runtime.Gosched()
	if end := now(); end-start > tolerated+perRequest*time.Duration(q.pushed()-queued) {
		p.backOff(start, end)
	}
	return true
}

// backOff starts a crowded period, longer if it follows closely on the last.
func (p *pace) backOff(start, t time.Duration) {
	const longest, closely = 2 * time.Second, 50 * time.Millisecond
	length := 16 * (t - start)
	switch since := start - time.Duration(p.crowdedEnd.Load()); {
	case since < 0: // callers that did not yield held this one up
		return
	case since < closely:
		length = max(length, 4*time.Duration(p.crowdedLast.Load()))
	}
	length = min(length, longest)
	p.crowdedLast.Store(int64(length))
	p.crowdedEnd.Store(int64(t + length))
	p.crowdedUntil.Store(int64(t + length))
}

// linger is a worker's active wait for the next request.
type linger struct {
	hot bool
	backoff
}

func (l *linger) spin(q *Queue, w Worker, hasWork func() bool) bool {
	if !l.hot && (!l.try() || q.pace.crowded()) {
		return false
	}
	won := l.claimCore(q) && l.makeWay(q, w)
	if won {
		gather(q)
		won = spinUntil(hasWork, func() { w.Idle(false) })
	}
	l.record(won)
	if !won {
		l.stop(q)
	}
	return won
}

// gather lets the callers that have been answered queue several requests. Polling
// would take the queue's memory away from their core after each.
func gather(q *Queue) {
	if n := q.company.Load(); n > 0 {
		end := now() + time.Duration(n)*perCaller
		spinUntil(func() bool { return now() >= end }, func() {})
	}
}

func (l *linger) claimCore(q *Queue) bool {
	if l.hot {
		return true
	}
	l.hot = true
	q.hot.Add(1)
	return int(q.pace.lingering.Add(1)) <= runtime.GOMAXPROCS(0)/2
}

// makeWay yields to the callers that the worker has woken: the scheduler queues
// them on the worker's own core, where a spin would keep them waiting.
func (*linger) makeWay(q *Queue, w Worker) bool {
	if !q.woke.Load() {
		return true
	}
	q.woke.Store(false)
	w.Idle(true)
	return q.yield(true)
}

func (l *linger) stop(q *Queue) {
	if l.hot {
		l.hot = false
		q.hot.Add(-1)
		q.pace.lingering.Add(-1)
	}
}

// callers is the callers' active wait for their replies.
type callers struct {
	backoff
}

// spin waits a moment for the request with the given ticket, and makes sure
// that a worker will see it. waiting counts the callers, this one included.
func (c *callers) spin(q *Queue, s *Slot, ticket uint64, waiting int) bool {
	const timeOneIn = 16 // reading the clock costs a tenth of a call
	timed := waiting < timeOneIn || ticket%timeOneIn == 0
	if company := int32(min(waiting, mostCompany) &^ 7); q.company.Load() != company {
		q.company.Store(company)
	}
	if q.asleep() && (q.sharing == nil || q.hot.Load() == 0) { // a shared queue has sleepers even while it is served
		if waiting == 1 && ticket%yieldEvery == 0 && q.yield(timed) && s.done() {
			return true
		}
		if q.nudge(); waiting > 1 {
			// The worker would run next. This sends it behind the other callers, who then share its wake-up.
			go func() {}()
		}
		return false
	}
	if waiting > 1 {
		// No backoff here: those that yield would starve behind those that park.
		for range maxYields {
			if !q.yield(timed) {
				return false
			} else if s.done() {
				return true
			}
		}
		if q.Len() > 1 || q.sharing != nil { // a second worker needs the core
			return false
		}
	}
	if q.hot.Load() == 0 || !c.try() {
		return false
	}
	if ticket%yieldEvery == 0 {
		q.yield(timed)
	}
	won := spinUntil(s.done, func() {
		if waiting > 1 {
			q.yield(timed)
		}
	})
	c.record(won)
	return won
}
