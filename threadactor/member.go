package threadactor

import (
	"context"
	"sync/atomic"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/messages"
)

// Team is what the members of one pool share. Any goroutine may use it.
type Team struct {
	Actor actors.Ref
	Queue *actors.Queue
	// MaxCalls is how many calls a member admits.
	MaxCalls int64
	// Serving is published by the pool actor, and has nil for a vacancy.
	Serving atomic.Pointer[[]*Member]
}

// Member is an interpreter's part in a pool: what its workers and the pool's
// callers need to know without asking the pool actor. Any goroutine may use it.
type Member struct {
	Team *Team
	Home *Home

	gate  *actors.Gate
	queue *actors.Queue
	// inside is set if the pool has got through the gate.
	inside  bool
	retired atomic.Bool
	// lease is closed when the lease ends, and nil if there is none.
	lease atomic.Pointer[chan struct{}]
	// pins counts what keeps a retiring member open.
	pins atomic.Int64
	// awaiting counts the calls that go on in the event loop.
	awaiting atomic.Int64
	calls    atomic.Int64
	// addressed is set by a call that is meant for this member, and so is not counted.
	addressed atomic.Bool
}

// Enrol makes the interpreter a member, whose closing waits for Dismiss. With an
// error it is a member all the same, but one that is closing already.
func (h *Home) Enrol(team *Team, gate *actors.Gate, queue *actors.Queue) (*Member, error) {
	m := &Member{Team: team, Home: h, gate: gate, queue: queue}
	m.pins.Store(1) // until Retire
	h.member.Store(m)
	err := gate.Enter(context.Background())
	if m.inside = err == nil; m.inside {
		gate.Settle()
	}
	return m, err
}

// Member returns nil unless the interpreter belongs to a pool.
func (h *Home) Member() *Member { return h.member.Load() }

// Report tells the pool actor of an event. m may be nil.
func (m *Member) Report(event messages.MemberEvent, err error) {
	if m != nil {
		m.Team.Actor.Send(messages.MemberNews{Member: m, Event: event, Err: err})
	}
}

// Retire makes the member refuse the pool's calls. It may be called again.
func (m *Member) Retire() {
	if !m.retired.Swap(true) {
		m.Home.Actor.Send(messages.Quit{})
		m.Unpin()
	}
}

// Dismiss lets the interpreter close. Call it once, after Retire.
func (m *Member) Dismiss() {
	if m.inside {
		m.gate.MoveOut()
	}
}

// Pin keeps a retiring member open until Unpin. m may be nil.
func (m *Member) Pin() {
	if m != nil {
		m.pins.Add(1)
	}
}

// Unpin undoes Pin.
func (m *Member) Unpin() {
	if m != nil && m.pins.Add(-1) == 0 {
		m.Report(messages.Unpinned, nil)
	}
}

// Idle reports whether the member has retired and nothing pins it.
func (m *Member) Idle() bool { return m.pins.Load() == 0 }

// enter is Pin for work in progress, which Close waits for too.
func (m *Member) enter() {
	m.Pin()
	m.gate.Hold()
	m.gate.Settle()
}

func (m *Member) leave() {
	m.gate.MoveOut()
	m.Unpin()
}

// Calls counts the pool's calls that the member has admitted.
func (m *Member) Calls() int64 { return min(m.calls.Load(), m.Team.MaxCalls) }

// Used reports whether the member has been given a call of any kind.
func (m *Member) Used() bool { return m.Calls() > 0 || m.addressed.Load() }

// Open reports whether the member admits calls. If only a lease is in the way,
// the channel is closed when that ends.
func (m *Member) Open() (bool, <-chan struct{}) {
	if m.retired.Load() || m.calls.Load() >= m.Team.MaxCalls || m.Home.Life.Err() != nil {
		return false, nil
	}
	if lease := m.lease.Load(); lease != nil {
		return false, *lease
	}
	return true, nil
}

func (m *Member) admit() bool {
	if open, _ := m.Open(); !open {
		return false
	}
	n := m.calls.Add(1)
	if n == m.Team.MaxCalls {
		m.Report(messages.Spent, nil)
	}
	return n <= m.Team.MaxCalls
}

// Lease keeps the pool's calls away until EndLease, unless another lease does.
func (m *Member) Lease() bool {
	ended := make(chan struct{})
	return m.lease.CompareAndSwap(nil, &ended)
}

// EndLease undoes Lease.
func (m *Member) EndLease() { close(*m.lease.Swap(nil)) }

// defers spreads coroutines over the event loops. Starting one takes a worker so
// little time that the first to wake would get them all.
func (m *Member) defers() bool {
	mine := m.awaiting.Load()
	if mine == 0 {
		return false
	}
	for _, peer := range *m.Team.Serving.Load() {
		if peer != nil && peer != m && peer.awaiting.Load() < mine {
			if open, _ := peer.Open(); open && peer.queue.Rouse() {
				return true
			}
		}
	}
	return false
}

// await counts a coroutine as work in progress until it has ended, or its caller
// has left. m may be nil.
func (m *Member) await(ctx context.Context) (ended func()) {
	if m == nil {
		return func() {}
	}
	m.enter()
	m.awaiting.Add(1)
	leave := func() {
		m.awaiting.Add(-1)
		m.leave()
	}
	var over atomic.Bool
	stop := context.AfterFunc(ctx, func() {
		m.overrun(over.Load)
		leave()
	})
	return func() {
		if over.Store(true); stop() {
			leave()
		}
	}
}

func (m *Member) overrun(over func() bool) {
	if m != nil {
		m.Team.Actor.Send(messages.Overrun{Member: m, Over: over})
	}
}
