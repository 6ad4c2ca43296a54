package actors

import (
	"context"
	"sync/atomic"

	"github.com/pyhost/pyhost/messages"
)

// queueCapacity is how many requests a Queue holds before senders wait.
const queueCapacity = 1024

// Queue is the bounded mailbox that a group of pinned actors share, so that a
// request never waits behind a blocked worker while another is free. Any
// goroutine may use it.
type Queue struct {
	ring     ring
	pace     *pace
	wake     chan struct{}
	overflow chan any // senders that found the ring full wait here, in order
	blocked  atomic.Int32
	sleeping atomic.Int32
	woke     atomic.Bool  // a worker has woken a parked caller
	hot      atomic.Int32 // workers that linger between requests
	_        cacheLine
	// searching counts the workers that will look at the queue without a wake-up.
	searching atomic.Int32
	_         cacheLine
	callers   callers
}

// NewQueue returns an empty queue for the system's pinned actors.
func (s *System) NewQueue() *Queue { return newQueue(s, queueCapacity) }

func newQueue(s *System, capacity int) *Queue {
	q := &Queue{pace: &s.pace, wake: make(chan struct{}, 1), overflow: make(chan any)}
	q.ring.init(capacity)
	return q
}

// Request passes gate, queues msg and waits until a worker finishes slot, or
// until ctx ends or the gate is aborted. Unless the error is nil, the message and
// the slot stay with the worker, and must not be used again.
func (q *Queue) Request(ctx context.Context, gate *Gate, msg any, slot *Slot) error {
	waiting, err := gate.enter(ctx)
	if err != nil {
		return err
	}
	defer gate.Leave()
	if ticket, ok := q.push(msg); !ok {
		if err := q.pushSlowly(ctx, gate.Life, msg); err != nil {
			return messages.NotRun(err)
		}
	} else if q.callers.spin(q, slot, ticket, waiting) {
		return nil
	}
	return slot.park(ctx, gate.Life, &q.woke)
}

// push does not overtake blocked senders. A full ring often means only that the
// worker has been preempted, so it tries again before it joins them.
func (q *Queue) push(msg any) (ticket uint64, ok bool) {
	const retries = 16
	for i := 0; ; i++ {
		if q.blocked.Load() == 0 {
			if ticket, ok = q.ring.push(msg); ok {
				return ticket, true
			}
		}
		q.nudge()
		if i == retries || !q.yield(false) {
			return 0, false
		}
	}
}

func (q *Queue) pushSlowly(ctx, life context.Context, msg any) error {
	q.blocked.Add(1)
	defer q.blocked.Add(-1)
	select {
	case q.overflow <- msg:
		return nil
	case <-ctx.Done():
	case <-life.Done():
	}
	return messages.Over(ctx, life)
}

func (q *Queue) hasWork() bool { return q.ring.ready() }

// takeOverflow is for a worker that found the ring empty.
func (q *Queue) takeOverflow() any {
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
	if q.asleep() && q.hasWork() {
		select {
		case q.wake <- struct{}{}:
		default:
		}
	}
}

// endSearch leaves the rest of the queue to another worker.
func (q *Queue) endSearch() {
	q.searching.Add(-1)
	q.nudge()
}

// sleep parks a searching worker. It returns the message that woke it, if any.
func (q *Queue) sleep(control <-chan envelope) (e envelope) {
	q.sleeping.Add(1)
	q.searching.Add(-1)
	if !q.hasWork() {
		select {
		case <-q.wake:
		case e = <-control:
		case e.msg = <-q.overflow:
		}
	}
	q.searching.Add(1)
	q.sleeping.Add(-1)
	return e
}
