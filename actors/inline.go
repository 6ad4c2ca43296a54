package actors

import (
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
)

// inline is the mailbox and dispatcher of an actor that runs on the goroutine of
// whoever wakes it. The library's synchronized dispatcher does that too, but it
// queues and allocates for every message, and lets system messages overtake.
//
// The backlog is bounded by the protocols: each sender has a few messages
// outstanding at most, and senders are bounded by the gates in front of them.
type inline struct {
	invoker actor.MessageInvoker
	// backlog is nil while the actor is idle, and otherwise a list that ends in
	// running, newest first.
	backlog atomic.Pointer[letter]
}

type letter struct {
	envelope
	next *letter
}

var running = new(letter)

func (m *inline) PostUserMessage(msg any) { m.post(envelope{msg: msg}) }
func (*inline) Start()                    {}
func (*inline) UserMessageCount() int     { return 0 } // only the library's metrics ask

func (m *inline) PostSystemMessage(msg any) {
	if !suspends(msg) {
		m.post(envelope{msg: msg, system: true})
	}
}

func (m *inline) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.invoker = invoker
}

func (m *inline) post(e envelope) {
	for !m.backlog.CompareAndSwap(nil, running) {
		if newest := m.backlog.Load(); newest != nil && m.backlog.CompareAndSwap(newest, &letter{e, newest}) {
			return
		}
	}
	e.deliver(m.invoker)
	for !m.backlog.CompareAndSwap(running, nil) {
		var oldest *letter
		for l := m.backlog.Swap(running); l != running; {
			l.next, oldest, l = oldest, l, l.next
		}
		for l := oldest; l != nil; l = l.next {
			l.deliver(m.invoker)
		}
	}
}
