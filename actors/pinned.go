package actors

import (
	"runtime"

	"github.com/asynkron/protoactor-go/actor"
)

// Worker is a pinned actor. Its methods run on its own OS thread.
type Worker interface {
	actor.Actor
	// Prepare comes before the worker looks for work in the ring, so that work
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
	control chan any
	exited  chan struct{}
	stopped bool
	// served is set once the worker has taken work since it last slept.
	served bool
	linger linger
}

func newPinned(s *System, w Worker, q *Queue) *pinned {
	if q == nil {
		q = newQueue(s, 1) // one that nobody fills
	}
	return &pinned{system: s, worker: w, queue: q, control: make(chan any, controlCapacity), exited: make(chan struct{})}
}

func (p *pinned) PostSystemMessage(msg any) { p.PostUserMessage(msg) }
func (p *pinned) UserMessageCount() int     { return len(p.control) }

func (p *pinned) PostUserMessage(msg any) {
	select {
	case p.control <- msg:
	case <-p.exited:
	}
}

func (p *pinned) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	p.invoker = invoker
}

func (p *pinned) Start() {
	p.system.pinned.Add(1)
	go func() {
		defer p.system.pinned.Done()
		defer close(p.exited)
		runtime.LockOSThread() // never unlocked, so the OS thread ends with the goroutine
		p.run()
	}()
}

// run survives runtime.Goexit as well as panics, by carrying on inside the
// deferred call: the thread state can only be deleted from this OS thread.
func (p *pinned) run() {
	var msg any
	defer func() {
		if reason := recover(); reason != nil {
			p.invoker.EscalateFailure(reason, msg)
		}
		if !p.stopped {
			p.run()
		}
	}()
	for !p.stopped {
		msg = nil
		msg = p.next()
		p.dispatch(msg)
	}
	p.linger.stop(p.queue)
	p.queue.nudge() // work that woke this worker must not wait for it
}

func (p *pinned) dispatch(msg any) {
	switch msg.(type) {
	case *actor.SuspendMailbox, *actor.ResumeMailbox: // the supervisor always resumes
	case *actor.Stop:
		p.stopped = true
		p.invoker.InvokeSystemMessage(msg)
	case *actor.Started, *actor.Watch, *actor.Unwatch:
		p.invoker.InvokeSystemMessage(msg)
	default:
		p.invoker.InvokeUserMessage(msg)
	}
}

// next waits for a message. Control messages overtake queued work.
func (p *pinned) next() any {
	q := p.queue
	q.searching.Add(1)
	defer q.endSearch()
	for {
		select {
		case msg := <-p.control:
			return msg
		default:
		}
		if q.hasWork() {
			p.worker.Prepare()
			if msg := q.ring.pop(); msg != nil {
				p.served = true
				return msg
			}
			continue
		}
		if msg := q.takeOverflow(); msg != nil {
			return msg
		}
		if p.served && p.linger.spin(q, p.worker) {
			continue
		}
		p.served = false
		p.worker.Idle(true)
		if msg := q.sleep(p.control); msg != nil {
			return msg
		}
	}
}
