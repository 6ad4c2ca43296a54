package actors

import (
	"runtime"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

// Worker is a pinned actor. Its methods run on its own OS thread.
type Worker interface {
	actor.Actor
	// Prepare comes before the worker takes from the queue, so that work
	// does not wait inside one worker while another is ready for it.
	Prepare()
	// Idle comes repeatedly while there is no work, last with parking set.
	Idle(parking bool)
}

// controlCapacity is more than the protocols ever have outstanding for one thread.
const controlCapacity = 16

// pinned is the mailbox and dispatcher of a Worker. The library's mailbox
// cannot share a queue, bound it without spinning, or stay on one OS thread
// without a wake-up for every message.
type pinned struct {
	system  *System
	worker  Worker
	queue   *Queue
	invoker actor.MessageInvoker
	control chan envelope
	exited  chan struct{}
	// stopping is set once Stop is posted, and stopped once it is taken.
	stopping atomic.Bool
	stopped  bool
	// served is set once the worker has taken work since it last slept.
	served bool
	linger linger

	sharer Sharer // nil if the worker is none
	// last is the queue that the worker last took from.
	last, nothing *Queue
}

func newPinned(s *System, w Worker, q *Queue) *pinned {
	if q == nil {
		q = newQueue(s, 1, 1) // one that nobody fills
	}
	sharer, _ := w.(Sharer)
	return &pinned{system: s, worker: w, sharer: sharer, queue: q, last: q, control: make(chan envelope, controlCapacity), exited: make(chan struct{})}
}

func (p *pinned) PostUserMessage(msg any) { p.post(envelope{msg: msg}) }
func (p *pinned) UserMessageCount() int   { return len(p.control) }

// PostSystemMessage lets Stop overtake, as the library does: a worker that has
// stopped itself has no thread state for more messages. Nor may it wait for room
// in its own mailbox.
func (p *pinned) PostSystemMessage(msg any) {
	e := envelope{msg: msg, system: true}
	if _, stop := msg.(*actor.Stop); stop {
		p.stopping.Store(true)
		select {
		case p.control <- e:
		default: // so it is awake
		}
	} else if !suspends(msg) {
		p.post(e)
	}
}

func (p *pinned) post(e envelope) {
	select {
	case p.control <- e:
	case <-p.exited:
	}
}

func (p *pinned) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	p.invoker = invoker
}

func (p *pinned) Start() {
	p.system.goroutines.Add(1)
	go func() {
		defer p.system.goroutines.Done()
		defer close(p.exited)
		runtime.LockOSThread() // never unlocked, so the OS thread ends with the goroutine
		p.run()
	}()
}

// run survives runtime.Goexit by carrying on inside the deferred call: the
// thread state can only be deleted from this OS thread.
func (p *pinned) run() {
	defer func() {
		if !p.stopped {
			p.run()
		}
	}()
	for !p.stopped {
		e := p.next()
		_, p.stopped = e.msg.(*actor.Stop)
		e.deliver(p.invoker)
	}
	p.linger.stop(p.last)
	p.queue.nudge() // work that woke this worker must not wait for it
}

// next waits for a message. Control messages overtake queued work.
func (p *pinned) next() envelope {
	if p.stopping.Load() {
		return envelope{msg: new(actor.Stop), system: true}
	}
	for p.sharer != nil {
		shared, changed := p.sharer.Shared()
		if shared == nil && changed == nil {
			break
		}
		if e := p.nextOfTwo(shared, changed); e.msg != nil {
			return e
		}
	}
	q := p.queue
	if p.last != q { // it has left a shared queue, perhaps with a wake-up that was for any worker
		p.last.nudge()
		p.serving(q)
	}
	if p.served && len(p.control) == 0 && q.hasWork() { // in a burst, nobody needs to know that it looked
		p.worker.Prepare()
		if msg := q.take(); msg != nil {
			q.nudge()
			return envelope{msg: msg}
		}
	}
	q.searching.Add(1)
	defer q.endSearch()
	for {
		select {
		case e := <-p.control:
			return e
		default:
		}
		if q.hasWork() {
			p.worker.Prepare()
			if msg := q.take(); msg != nil {
				p.served = true
				return envelope{msg: msg}
			}
			continue
		}
		if p.served && p.linger.spin(q, p.worker, q.hasWork) {
			continue
		}
		p.served = false
		p.worker.Idle(true)
		if e := q.sleep(p.control); e.msg != nil {
			return e
		}
	}
}
