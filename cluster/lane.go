package cluster

import (
	"context"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// errMoved sends a call that was waiting in a lane back to be placed.
var errMoved = messages.NotRun(ErrNodeLost)

// lane is where keyed calls wait for one interpreter of a node. They wait in the client,
// so that they have certainly not run if the node is lost, and take none of its room.
// Only the node knows which interpreter has a key, so a call first asks it, unless
// there is nothing to wait behind. The client's lock guards a lane.
type lane struct {
	interpreter int64
	// width is how many calls the interpreter can have at once.
	width, running, waiting int
	// head is held by the oldest call that waits. A channel serves its senders in order.
	head  chan struct{}
	freed chan struct{}
}

// location is what a Locate is answered with.
func location(reply *wire.Frame) (interpreter int64, width int) {
	return numberAt(reply.Data, 0), max(int(numberAt(reply.Data, 1)), 1)
}

// admit returns the request with which a call begins here. That is a Locate if the call
// is to go through a lane. It needs the client's lock.
func (s *share) admit(r *route, kind wire.Kind) *request {
	if kind == wire.Locate {
		return s.newRequest(kind, pending)
	}
	if !r.Keyed || r.Pending {
		return s.newRequest(kind, r.class())
	}
	room := s.ahead(currentPeriod())
	if len(s.lanes) == 0 {
		room++
	}
	if s.direct >= room {
		return s.newRequest(wire.Locate, pending)
	}
	direct := s.newRequest(kind, bound)
	direct.keyed, direct.key = true, r.Key
	s.direct++
	s.directByKey[r.Key]++
	return direct
}

// leaveLane follows the end of a keyed request. It needs the client's lock.
func (s *share) leaveLane(r *request) {
	if r.lane != nil {
		r.lane.running--
		s.ease(r.lane)
		return
	}
	s.direct--
	if s.directByKey[r.key]--; s.directByKey[r.key] == 0 {
		delete(s.directByKey, r.key)
	}
	for _, l := range s.lanes { // it may have been in any
		s.ease(l)
	}
}

func (s *share) ease(l *lane) {
	if l.running+l.waiting == 0 {
		delete(s.lanes, l.interpreter)
	}
	nudge(l.freed)
}

// viaLane is exchange for a call that admit has given a Locate. It also returns the
// request that the Reply is for, which is the Locate if that has failed.
func (s *share) viaLane(ctx context.Context, locate *request, key string, f wire.Frame) (*request, *wire.Frame, error) {
	question := wire.Frame{Shape: f.Shape}
	reply, err := locate.exchange(ctx, question)
	if err != nil {
		return nil, nil, messages.NotRun(messages.CauseOf(err))
	}
	if reply.Flags&wire.Failed != 0 {
		return locate, reply, nil
	}
	l := s.join(location(reply))
	turn, err := s.awaitTurn(ctx, l, key, f.Kind, question)
	if s.quit(l); ctx.Err() != nil && err != nil {
		return nil, nil, messages.NotRun(messages.Over(ctx, ctx))
	} else if err != nil {
		return nil, nil, errMoved
	}
	reply, err = turn.exchange(ctx, f)
	return turn, reply, err
}

func (s *share) join(interpreter int64, width int) *lane {
	s.peer.client.mu.Lock()
	defer s.peer.client.mu.Unlock()
	l := s.lanes[interpreter]
	if l == nil {
		l = &lane{interpreter: interpreter, head: make(chan struct{}, 1), freed: make(chan struct{}, 1)}
		s.lanes[interpreter] = l
	}
	l.width = width
	l.waiting++
	return l
}

func (s *share) quit(l *lane) {
	s.peer.client.mu.Lock()
	defer s.peer.client.mu.Unlock()
	l.waiting--
	s.ease(l)
}

// awaitTurn fails if ctx ends, or if the key may be elsewhere by now.
func (s *share) awaitTurn(ctx context.Context, l *lane, key string, kind wire.Kind, question wire.Frame) (*request, error) {
	p := s.peer
	if err := actors.Offer(ctx, p.taking, l.head, struct{}{}); err != nil {
		return nil, err
	}
	defer func() { <-l.head }()
	for wait := soon; ; {
		if turn := s.takeTurn(l, key, kind); turn != nil {
			return turn, nil
		}
		select {
		case <-l.freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-p.taking.Done():
			return nil, errMoved
		case <-time.After(wait): // no Reply says that a call has turned out to be a coroutine
			if err := s.locateAgain(ctx, l, question); err != nil {
				return nil, err
			}
			wait = min(2*wait, p.link.Beat)
		}
	}
}

// takeTurn returns nil while the interpreter is full.
func (s *share) takeTurn(l *lane, key string, kind wire.Kind) *request {
	s.peer.client.mu.Lock()
	defer s.peer.client.mu.Unlock()
	if s.peer.withdrawn() || l.running+max(s.directByKey[key]-s.ahead(currentPeriod()), 0) >= l.width {
		return nil
	}
	l.running++
	turn := s.newRequest(kind, bound)
	turn.keyed, turn.lane = true, l
	return turn
}

func (s *share) locateAgain(ctx context.Context, l *lane, question wire.Frame) error {
	reply, err := s.ask(ctx, wire.Locate, pending, question)
	if err != nil {
		return err
	}
	interpreter, width := location(reply)
	if reply.Flags&wire.Failed != 0 || interpreter != l.interpreter {
		return errMoved
	}
	s.peer.client.mu.Lock()
	defer s.peer.client.mu.Unlock()
	l.width = width
	return nil
}
