package actors

// The workers of several groups can take from one shared queue besides their
// own. Unlike the workers of one group they wait for different locks, so one
// that cannot get ready must not keep the others from the work.

import (
	"sync/atomic"
	"time"
)

const (
	// overlooked bounds how long shared work waits for a worker that cannot get ready.
	overlooked = 500 * time.Microsecond
	// overlookedInCrowd is that bound while no core is free. Then each extra wake-up
	// brings nearer the turn of a goroutine that computes, which lasts 10 ms.
	overlookedInCrowd = 5 * time.Millisecond
)

// Sharer is a Worker that at times also serves a shared queue. Its methods run
// on its own OS thread.
type Sharer interface {
	// Shared returns that queue, or nil. If it is nil only for a while, the
	// channel is closed when to ask again.
	Shared() (*Queue, <-chan struct{})
	// Defers reports whether the shared work is left to another worker, which it has roused.
	Defers() bool
	// Ready reports whether Prepare has nothing to wait for.
	Ready() bool
}

// sharing is the state that only a shared queue has.
type sharing struct {
	// parked counts the callers that will not see to it themselves that a worker wakes.
	parked atomic.Int32
	// roused is set while a worker that was woken has yet to run.
	roused   atomic.Bool
	watching atomic.Bool
	watchdog *time.Timer
}

// NewSharedQueue returns an empty queue for Sharers. It is to be closed.
func (s *System) NewSharedQueue() *Queue {
	q := s.NewQueue()
	q.sharing = new(sharing)
	q.sharing.watchdog = time.AfterFunc(overlooked, func() {
		q.sharing.watching.Store(false)
		q.sharing.roused.Store(false)
		q.nudge()
	})
	return q
}

// Close stops a shared queue's timer, once no worker serves it.
func (q *Queue) Close() { q.sharing.watchdog.Stop() }

// Rouse makes one of the queue's own workers look for work, and reports whether
// any is free to.
func (q *Queue) Rouse() bool {
	if q.preparing.Load() > 0 || q.sleeping.Load()+q.searching.Load() == 0 {
		return false
	}
	q.wakeOne()
	return true
}

// passOn leaves the rest of a shared queue to another worker. Callers that are
// still spinning do not need one: a short call is over before it could wake.
func (q *Queue) passOn() {
	switch {
	case q.sharing == nil || q.sharing.parked.Load() == 0 || !q.asleep() || !q.hasWork():
	case q.pace.noCoreFree():
		q.nudgeLater()
	default:
		q.wakeOne()
	}
}

// nudgeLater sets the watchdog of a shared queue, unless it is set.
func (q *Queue) nudgeLater() {
	if s := q.sharing; s != nil && !s.watching.Swap(true) {
		after := overlooked
		if q.pace.crowded() {
			after = overlookedInCrowd
		}
		s.watchdog.Reset(after)
	}
}

// nextOfTwo is next for a Sharer. It returns nothing if Shared has changed.
func (p *pinned) nextOfTwo(offered *Queue, changed <-chan struct{}) envelope {
	own, shared := p.queue, offered
	if shared == nil {
		shared = p.vacant()
	}
	defer shared.passOn()
	defer own.nudge()
	if p.served && len(p.control) == 0 && p.sharer.Ready() {
		if msg := p.takeOfTwo(shared); msg != nil {
			return envelope{msg: msg}
		}
	}
	own.searching.Add(1)
	shared.searching.Add(1)
	defer shared.searching.Add(-1)
	defer own.searching.Add(-1)
	hasWork := func() bool { return own.hasWork() || (shared.hasWork() && !p.sharer.Defers()) }
	for {
		select {
		case e := <-p.control:
			return e
		default:
		}
		if now, until := p.sharer.Shared(); now != offered || until != changed {
			return envelope{}
		}
		switch {
		case !hasWork():
			if p.served && p.linger.spin(p.last, p.worker, hasWork) {
				continue
			}
			p.served = false
			p.worker.Idle(true)
			if e := p.sleepOnTwo(shared, changed, hasWork); e.msg != nil {
				return e
			}
		case !p.sharer.Ready():
			p.prepareAside(shared)
		default:
			if msg := p.takeOfTwo(shared); msg != nil {
				p.served = true
				return envelope{msg: msg}
			}
		}
	}
}

// vacant returns a queue that nobody fills.
func (p *pinned) vacant() *Queue {
	if p.nothing == nil {
		p.nothing = newQueue(p.system, 1, 1)
	}
	return p.nothing
}

// takeOfTwo alternates while both queues have work, so that neither starves.
func (p *pinned) takeOfTwo(shared *Queue) any {
	order := [2]*Queue{p.queue, shared}
	if p.last == p.queue {
		order = [2]*Queue{shared, p.queue}
	}
	for _, q := range order {
		if !q.hasWork() || (q == shared && p.sharer.Defers()) {
			continue
		}
		if msg := q.take(); msg != nil {
			p.serving(q)
			return msg
		}
	}
	return nil
}

// serving notes the queue whose callers the worker lingers for.
func (p *pinned) serving(q *Queue) {
	if p.last != q {
		p.linger.stop(p.last)
		p.last = q
	}
}

// prepareAside does not wake another worker at once, because the wait is nearly
// always over sooner than that.
func (p *pinned) prepareAside(shared *Queue) {
	p.queue.preparing.Add(1)
	shared.searching.Add(-1)
	shared.nudgeLater()
	p.worker.Prepare()
	shared.searching.Add(1)
	p.queue.preparing.Add(-1)
}

func (p *pinned) sleepOnTwo(shared *Queue, changed <-chan struct{}, hasWork func() bool) (e envelope) {
	p.queue.lieDown()
	shared.lieDown()
	if !hasWork() {
		select {
		case <-p.queue.wake:
		case <-shared.wake:
		case <-changed:
		case e = <-p.control:
		}
	}
	shared.getUp()
	p.queue.getUp()
	return e
}
