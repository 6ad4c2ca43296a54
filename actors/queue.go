package actors

import (
	"context"
	"sync/atomic"

	"github.com/pyhost/pyhost/messages"
)

// A Queue holds this many requests before senders wait. The ring is the fast
// part, and the overflow's memory is not touched until it is needed.
const (
	ringCapacity     = 1024
	overflowCapacity = 15 * 1024
)

// Queue is the bounded mailbox that a group of pinned actors share, so that a
// request never waits behind a blocked worker while another is free. Any
// goroutine may use it.
type Queue struct {
	ring     ring
	overflow chan any
	pace     *pace
	wake     chan struct{}
	sleeping atomic.Int32
	hot      atomic.Int32 // workers that linger between requests
	woke     atomic.Bool  // a worker has woken a parked caller
	// company is about how many callers there are, up to mostCompany.
	company atomic.Int32
	sharing *sharing // nil unless it is shared
	_       cacheLine
	// searching counts the workers that will look at the queue without a wake-up.
	searching  atomic.Int32
	preparing  atomic.Int32 // those of them that are Sharers, and wait to get ready
	_          cacheLine
	overflowed atomic.Uint64
	callers    callers
}

// NewQueue returns an empty queue for the system's pinned actors.
func (s *System) NewQueue() *Queue { return newQueue(s, ringCapacity, overflowCapacity) }

func newQueue(s *System, ring, overflow int) *Queue {
	q := &Queue{pace: &s.pace, wake: make(chan struct{}, 1), overflow: make(chan any, overflow)}
	q.ring.init(ring)
	return q
}

// Request queues msg and waits until a worker finishes slot, or until ctx or
// life ends. waiting counts the callers. Unless the error is nil, the message and
// the slot stay with the worker, and must not be used again.
func (q *Queue) Request(ctx, life context.Context, waiting int, msg any, slot *Slot) error {
	ticket, err := q.push(ctx, life, msg)
	if err != nil {
		return messages.NotRun(err)
	}
	if q.callers.spin(q, slot, ticket, waiting) {
		return nil
	}
	if q.sharing != nil {
		q.sharing.parked.Add(1)
		defer q.sharing.parked.Add(-1)
		q.nudge()
	}
	return slot.park(ctx, life, &q.woke)
}

// push returns a running number for the request.
func (q *Queue) push(ctx, life context.Context, msg any) (uint64, error) {
	if len(q.overflow) == 0 { // or it would overtake
		if ticket, ok := q.ring.push(msg); ok {
			return ticket, nil
		}
	}
	if err := Offer(ctx, life, q.overflow, msg); err != nil {
		return 0, err
	}
	return q.overflowed.Add(1), nil
}

// Len counts the requests that no worker has taken, some of whose callers may have left.
func (q *Queue) Len() int {
	taken := q.ring.head.Load()
	return int(q.ring.tail.Load()-taken) + len(q.overflow)
}

// pushed counts the requests so far.
func (q *Queue) pushed() uint64 { return q.ring.tail.Load() + q.overflowed.Load() }

func (q *Queue) hasWork() bool { return q.ring.ready() || len(q.overflow) > 0 }

// take returns the oldest request, or nil.
func (q *Queue) take() any {
	if msg := q.ring.pop(); msg != nil {
		return msg
	}
	select {
	case msg := <-q.overflow:
		return msg
	default:
		return nil
	}
}

// asleep reports whether queued work needs a wake-up to be seen.
func (q *Queue) asleep() bool { return q.sleeping.Load() > 0 && q.searching.Load() == 0 }

// nudge wakes one worker if there is work that none will see.
func (q *Queue) nudge() {
	switch {
	case !q.asleep() || !q.hasWork():
	case q.sharing != nil && q.sharing.roused.Swap(true) && q.pace.noCoreFree():
		q.nudgeLater() // a second could only take turns with the first
	default:
		q.wakeOne()
	}
}

func (q *Queue) wakeOne() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// endSearch leaves the rest of the queue to another worker.
func (q *Queue) endSearch() {
	q.searching.Add(-1)
	q.nudge()
}

// sleep parks a searching worker. It returns the message that woke it, if any.
func (q *Queue) sleep(control <-chan envelope) (e envelope) {
	q.lieDown()
	if !q.hasWork() {
		select {
		case <-q.wake:
		case e = <-control:
		}
	}
	q.getUp()
	return e
}

func (q *Queue) lieDown() {
	q.sleeping.Add(1)
	q.searching.Add(-1)
}

func (q *Queue) getUp() {
	if q.searching.Add(1); q.sharing != nil {
		q.sharing.roused.Store(false)
	}
	q.sleeping.Add(-1)
}
